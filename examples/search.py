"""A script with a return inside a loop. Compile it with: onnxc script examples/search.py -o search.onnx"""

from onnxc.script import FLOAT, INT64, script


@script()
def search(ordered: FLOAT["N"], wanted: FLOAT) -> INT64:
    """The position of `wanted` in an ascending vector, or -1."""
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] == wanted:
            return middle
        if ordered[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return -1
