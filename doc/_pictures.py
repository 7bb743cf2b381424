"""Show a stored plot for each example that a build does not run.

``doc/pictures`` holds the first plot of each example. A build that runs the examples
redraws them. ``domain_search.py`` plots nothing, so its picture is a diagram of its
splits.
"""

from pathlib import Path

from PIL import Image
from sphinx_gallery.utils import scale_image

PICTURES = Path(__file__).parent / "pictures"
GALLERY = Path(__file__).parent / "gallery"
THUMBNAIL_SIZE = (400, 280)
FIGURE = """
.. figure:: /pictures/{name}.png
   :align: center

   The first plot that this example draws.

"""


def drawn_plot(name):
    return GALLERY / "images" / f"sphx_glr_{name}_001.png"


def place_thumbnails(app):
    """Make thumbnails, which sphinx-gallery keeps for examples that it does not run."""
    folder = GALLERY / "images" / "thumb"
    folder.mkdir(parents=True, exist_ok=True)
    for picture in PICTURES.glob("*.png"):
        thumbnail = folder / f"sphx_glr_{picture.stem}_thumb.png"
        with Image.open(picture) as image:
            image.convert("RGB").save(thumbnail)  # A palette scales badly.
        scale_image(thumbnail, thumbnail, *THUMBNAIL_SIZE)


def insert_picture(app, docname, source):
    name = docname.removeprefix("gallery/")
    if name.startswith("plot_") and not drawn_plot(name).exists():
        first_block = ".. GENERATED FROM PYTHON SOURCE LINES"
        figure = FIGURE.format(name=name)
        source[0] = source[0].replace(first_block, figure + first_block, 1)


def renew_pictures(app):
    if "examples" not in app.tags:
        return
    for script in GALLERY.glob("plot_*.py"):
        with Image.open(drawn_plot(script.stem)) as plot:
            # A palette takes a third of the space.
            small = plot.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(PICTURES / f"{script.stem}.png", optimize=True)


def setup(app):
    # sphinx-gallery runs the examples at priority 500.
    app.connect("builder-inited", place_thumbnails, priority=400)
    app.connect("builder-inited", renew_pictures, priority=600)
    app.connect("source-read", insert_picture)
