"""Writes a QuantizeReport for people to read."""

from collections import Counter, defaultdict

from .report import QuantizeReport

_NAMES_SHOWN = 4


def describe(report: QuantizeReport) -> str:
    lines = []
    if report.seconds_before and report.seconds_after:
        times = f"{report.seconds_before * 1e3:.3g} ms -> {report.seconds_after * 1e3:.3g} ms"
        lines.append(f"latency    {times} ({report.seconds_after / report.seconds_before:.2f}) on {report.runtime}")
    sizes = f"{report.bytes_before / 2**20:.2f} MiB -> {report.bytes_after / 2**20:.2f} MiB"
    lines.append(f"weights    {sizes} ({max(report.bytes_after, 1) / max(report.bytes_before, 1):.2f})")
    for each in report.agreements:
        subject = f"{each.measure} of '{each.output}'" if each.output else "your measure"
        samples = f"{report.held_out_samples} held-out samples"
        lines.append(f"agreement  {each.mean:.4f} by {subject} on {samples}; {each.bound:.4f} with the margin")
    if report.layers:
        schemes = Counter(layer.scheme for layer in report.layers)
        lines.append("layers     " + ", ".join(f"{count} {scheme}" for scheme, count in schemes.most_common()))
    if report.integer_kernels:
        lines.append("kernels    " + ", ".join(f"{count} {name}" for name, count in report.integer_kernels.items()))
    by_reason = defaultdict(list)
    for layer in sorted(report.layers, key=lambda layer: -(layer.error or 0)):
        if layer.scheme == "float":
            by_reason[layer.reason].append(layer.name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        lines += [f"float because {reason}:", f"  {', '.join(names[:_NAMES_SHOWN])}{more}"]
    return "\n".join(lines + [f"note: {note}" for note in report.notes])
