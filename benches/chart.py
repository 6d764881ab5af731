"""Draws docs/performance.svg from the table of peers in docs/performance.md. Needs matplotlib."""

from pathlib import Path

from matplotlib import pyplot

PAGE = Path(__file__).resolve().parents[1] / "docs/performance.md"


def main() -> None:
    table = PAGE.read_text(encoding="utf-8").split("| Figure |")[1].split("\n\n")[0]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "diarized"})
    figure, plots = pyplot.subplots(len(rows), figsize=(7, 0.9 * len(rows)), layout="constrained")
    for plot, (title, ours, theirs, peer) in zip(plots, rows, strict=True):
        values = [float(text.replace(",", "")) for text in (theirs, ours)]
        bars = plot.barh([peer, "diarized"], values, color=["#b0b0b0", "#1f5fbf"])
        plot.bar_label(bars, [theirs, ours], padding=4)
        better = "more" if title.endswith("a second") else "less"
        plot.set_title(f"{title} ({better} is better)", loc="left", fontsize=10, weight="bold")
        plot.set(xticks=[], xlim=(0, 1.15 * max(values)), frame_on=False)
        plot.tick_params(length=0)
    figure.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None})


if __name__ == "__main__":
    main()
