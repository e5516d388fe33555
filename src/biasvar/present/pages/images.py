"""A figure as an image that a page can hold inside itself, in a bounded number of bytes."""

import base64
import io
import warnings

from matplotlib import style
from matplotlib.figure import Figure
from PIL import Image

from biasvar.present.figures.canvas import INK, View

_MOST_SVG_BYTES = 60_000
_DPI = 150
_COLOURS = 48
_STYLE = {
    "svg.fonttype": "none",  # the browser sets the text, so it shows any script
    "svg.hashsalt": "biasvar",  # the same result gives the same bytes
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9.5,
    "text.color": INK,
}


def data_address(view: View, width: float) -> str:
    """Draw as SVG, or as PNG where there are so many points that this is smaller."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(width, view.height), dpi=_DPI, layout="constrained")
        view.draw(ax := figure.subplots())
        drawn, kind = io.BytesIO(), "svg+xml"
        if not any(each.get_rasterized() for each in ax.collections):
            figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator"]))
        if not 0 < drawn.tell() <= _MOST_SVG_BYTES:
            figure.savefig(full := io.BytesIO(), format="png")
            drawn, kind = io.BytesIO(), "png"
            image = Image.open(full).convert("RGB").quantize(_COLOURS, Image.Quantize.FASTOCTREE)
            # Averaging dims the white, which would show as a box on the page.
            image.putpalette([255 if level > 248 else level for level in image.getpalette() or ()])
            image.save(drawn, "png")
    return f"data:image/{kind};base64,{base64.b64encode(drawn.getvalue()).decode()}"
