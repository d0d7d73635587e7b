"""Seeded random programs on integers, which mean the same as scripts and as plain Python on ints and lists."""

import random

HEADER = "from onnxc.script import INT64, opset18 as op, script\n"
# For running a program as plain Python.
PLAIN = {"INT64": [None] * 5, "op": None, "script": lambda **_: lambda function: function}
MODULUS = 101  # Keeps every value far from overflow.


class Program:
    """Tracks which variables are surely assigned, so that none is read too early. That set is None after a jump."""

    def __init__(self, seed, statements=None):
        self.random = random.Random(seed)
        self.state = [f"v{i}" for i in range(self.random.randint(1, 10))]
        self.results = self.random.randint(1, 3)
        self.left = statements or self.random.randint(3, 24)
        self.lines, self.loops, self.made = [], [], 0
        self.has_helper = self.may_update = False

    def source(self):
        if self.random.random() < 0.25:
            budget, self.left = self.left, 4
            results, self.results = self.results, 1
            self.function("helper(a, b, xs)")
            self.left, self.results, self.has_helper = budget, results, True
        self.may_update = True  # In plain Python, a helper's update would reach its caller's list.
        types = ", ".join(["INT64"] * self.results)
        self.function(f"main(a: INT64, b: INT64, xs: INT64[4]) -> ({types})")
        return "\n".join(self.lines) + "\n"

    def function(self, signature):
        self.lines += ["@script(default_opset=op)", f"def {signature}:"]
        known = {"a", "b"}
        for name in self.state:
            self.emit(1, f"{name} = {self.value(known)}")
            known.add(name)
        while self.left > 0:
            known = self.statement(known, 1, may_jump=False)
            if known is None:
                return
        digest = " + ".join(f"{name} * {i + 2}" for i, name in enumerate(sorted(known)))
        self.emit(1, "return " + ", ".join([digest, *(self.value(known) for _ in range(self.results - 1))]))

    def emit(self, depth, text):
        self.lines.append("    " * depth + text)

    def fresh(self, stem):
        self.made += 1
        return f"{stem}{self.made}"

    def atom(self, known):
        return self.random.choice(sorted(known)) if self.random.random() < 0.75 else str(self.random.randint(-3, 9))

    def value(self, known):
        x, y, kind = self.atom(known), self.atom(known), self.random.random()
        if kind < 0.25:
            return x
        if kind < 0.35:
            return f"({x} if {self.condition(known)} else {y})"
        if kind < 0.45:
            return f"xs[{x} % 4]"
        if kind < 0.5:
            return f"{x} // {self.random.choice([2, -3])}"
        if kind < 0.6 and self.has_helper:
            return f"helper({x}, {y}, xs) % {MODULUS}"
        return f"({x} {self.random.choice('+-*')} {y}) % {MODULUS}"

    def condition(self, known, depth=0):
        x, y, kind = self.random.choice(sorted(known)), self.atom(known), self.random.random()
        if kind < 0.2 and depth < 2:
            word = self.random.choice(["and", "or"])
            return f"({self.condition(known, depth + 1)} {word} {self.condition(known, depth + 1)})"
        if kind < 0.25 and depth < 2:
            return f"not {self.condition(known, depth + 1)}"
        if kind < 0.35:
            return f"{self.atom(known)} <= {x} < {y}"
        if kind < 0.6:
            return f"{x} % {self.random.randint(2, 4)}" + self.random.choice(["", " == 0"])
        return f"{x} {self.random.choice(['<', '<=', '>', '>=', '==', '!='])} {y}"

    def block(self, known, depth):
        count = self.random.randint(1, 4)
        for number in range(count):
            known = self.statement(known, depth, may_jump=number == count - 1 or self.left <= 1)
            if known is None or self.left <= 0:
                break
        return known

    def statement(self, known, depth, may_jump):
        self.left -= 1
        if may_jump and self.random.random() < 0.4:
            return self.jump(known, depth)
        kinds = [self.assignment] * 5 + (
            [self.branch] * 3 + [self.for_loop, self.for_loop, self.while_loop] if depth < 6 and self.left > 0 else []
        )
        return self.random.choice(kinds)(known, depth)

    def jump(self, known, depth):
        word = self.random.choice(["return", "break", "break", "continue", "continue"] if self.loops else ["return"])
        if word == "break":
            self.loops[-1].append(known)
        self.emit(
            depth, "return " + ", ".join(self.value(known) for _ in range(self.results)) if word == "return" else word
        )

    def assignment(self, known, depth):
        name, kind = self.random.choice(self.state), self.random.random()
        if kind < 0.2:
            names = self.random.sample(self.state, self.random.randint(1, len(self.state)))
            self.emit(depth, f"{', '.join(names)} = {', '.join(self.random.sample(names, len(names)))}")
        elif kind < 0.35:
            self.emit(depth, f"{name} {self.random.choice('+-')}= {self.atom(known)} % 7")
        elif kind < 0.42 and self.may_update:
            self.emit(depth, f"xs[{self.atom(known)} % 4] = {self.value(known)}")
        else:
            name = self.random.choice(["t0", "t1"]) if kind < 0.65 else name
            self.emit(depth, f"{name} = {self.value(known)}")
        return known | {name}

    def branch(self, known, depth):
        ends = []
        for word in ["if", *["elif"] * (self.random.random() < 0.2)]:
            self.emit(depth, f"{word} {self.condition(known)}:")
            ends.append(self.block(known, depth + 1))
        return meet([*ends, self.otherwise(known, depth, 0.5)])

    def otherwise(self, known, depth, chance):
        if self.random.random() >= chance:
            return known
        self.emit(depth, "else:")
        return self.block(known, depth + 1)

    def body(self, known, depth):
        """Gives what is assigned at each break."""
        self.loops.append([])
        self.block(known, depth + 1)
        return self.loops.pop()

    def for_loop(self, known, depth):
        index = self.random.choice([self.fresh("i"), "t0", self.random.choice(self.state)])
        x, y, z = (self.atom(known) for _ in range(3))
        items = [
            f"range({x} % 4)",
            "range(3)",
            f"range({x} % 3, {y} % 5)",
            f"range({x} % 5, {y} % 5 - 2, {z} % 2 * 3 - 2)",
            "range(4, -1, -2)",
            "[3, -1]",
        ]
        self.emit(depth, f"for {index} in {self.random.choice(items)}:")
        breaks = self.body(known | {index}, depth)
        return meet([*breaks, self.otherwise(known, depth, 0.3)])

    def while_loop(self, known, depth):
        count, is_endless = self.fresh("n"), self.random.random() < 0.3
        self.emit(depth, f"{count} = {self.random.choice(['0', 'a * 0'])}")
        test = f"{count} < 3" + self.random.choice(["", f" and {self.condition(known)}"])
        self.emit(depth, f"while {'True' if is_endless else test}:")
        self.emit(depth + 1, f"{count} += 1")
        if is_endless:
            self.emit(depth + 1, f"if {count} > 3:")
            self.emit(depth + 2, "break")
        breaks = self.body(known, depth)
        return meet([*breaks, known if is_endless else self.otherwise(known, depth, 0.3)])


def meet(ends):
    reached = [known for known in ends if known is not None]
    return set.intersection(*reached) if reached else None
