"""Writes users' rules for tests."""


def rule_text(signature, pattern, replacement, *, name="mine", opset=17):
    header = f'opset_import: ["" : {opset}, "acme" : 1]> {name} {signature}'
    return f'<domain: "pattern", {header} {{ {pattern} }}\n<domain: "replacement", {header} {{ {replacement} }}\n'


DENSE_BODY = "m = MatMul (x, w)  a = Add (m, b)  y = Relu (a)"
DENSE = rule_text("(x, w, b) => (y)", DENSE_BODY, "y = acme.Dense (x, w, b)")
