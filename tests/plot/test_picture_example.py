from matplotlib.image import imread

from tests.optional import needs_river
from tests.support import run_python


@needs_river
def test_the_example_draws_the_readmes_picture(tmp_path):
    run_python("examples/picture.py", tmp_path / "rolling.png", MPLBACKEND="agg")
    pixels = imread(tmp_path / "rolling.png")[..., :3]
    assert pixels.shape == (300, 800, 3)
    assert (pixels[..., 0] - pixels[..., 2] > 0.5).sum() > 500  # recall's orange line
