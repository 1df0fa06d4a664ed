"""matplotlib, for the commands that draw. It is an extra, so import this late."""

from pathlib import Path

from kafl_fuzzer_horus.errors import HorusError

try:
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
except ImportError as error:
    raise HorusError("plots need matplotlib: pip install matplotlib") from error

__all__ = ["Figure", "check_figure_file"]


def check_figure_file(file: Path) -> None:
    if file.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise HorusError(f"{file}: the name must end in .png, .svg or .pdf")
    if not file.parent.is_dir():
        raise HorusError(f"{file}: there is no folder {file.parent}")
