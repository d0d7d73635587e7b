"""Draw a model as one HTML page. Given two, draw the second and mark what was removed, added and changed."""

import sys
from pathlib import Path

from .._view import view
from ._flags import model_operand, new_parser


def main(words: list[str]) -> int:
    examples = ["onnxc view model.onnx -o page.html", "onnxc view model.onnx small.onnx -o changes.html"]
    parser = new_parser("view", __doc__, examples)
    parser.add_argument("model", metavar="IN")
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a later form of the model")
    parser.add_argument("-o", "--output", required=True, metavar="PAGE.html", help="the file to write; - for a pipe")
    flags = parser.parse_intermixed_args(words)
    if Path(flags.output).suffix in (".onnx", ".onnxtxt", ".onnxtext"):
        parser.error(f"-o takes the name of a page, and {flags.output!r} is that of a model")
    page = view(model_operand(flags.model), flags.other and model_operand(flags.other))
    if flags.output == "-":
        sys.stdout.buffer.write(page.html.encode())
    else:
        page.save(flags.output)
    return 0
