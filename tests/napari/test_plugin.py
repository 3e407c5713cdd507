"""The reader and the widget, in a real napari. scripts/check-napari runs this."""

from importlib import resources
from pathlib import Path

import napari
import npe2
import numpy as np
import pytest
import tomllib
import voxmill
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture(scope="module")
def window(qapp):
    """With the manifest that the package's entry point names."""
    project = tomllib.loads(Path(__file__).parents[2].joinpath("pyproject.toml").read_text())
    package, name = project["project"]["entry-points"]["napari.manifest"]["voxmill"].split(":")
    opened = napari.Viewer()
    npe2.PluginManager.instance().register(
        npe2.PluginManifest.from_file(resources.files(package) / name)
    )
    yield opened
    opened.close()


@pytest.fixture
def viewer(window, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    window.layers.clear()
    return window


@pytest.fixture
def cells():
    return voxmill.Volume(
        np.random.default_rng(0).poisson(100, (2, 8, 70, 90)).astype("uint16"),
        spacing=(0.3, 0.1, 0.1),
        unit="um",
        channel_names=("DAPI", "GFP"),
        channel_colours=("#0080FF", "#00FF00"),
        optics={"na": 1.4, "immersion_index": 1.518, "emission_nm": [461, 520]},
    )


@pytest.mark.parametrize("name", ["a.ome.tif", "a.ome.zarr", "a.h5"])
def test_channels_are_layers_with_their_scale_and_colour(viewer, cells, name):
    voxmill.write(name, cells)
    first, second = viewer.open(name, plugin="voxmill")
    assert (first.name, second.name) == (f"{name} DAPI", f"{name} GFP")
    assert_allclose(second.scale, (0.3, 0.1, 0.1))
    assert str(second.units[-1]) == "micrometer"
    assert_allclose(first.colormap.colors[-1], (0, 128 / 255, 1, 1), atol=1e-6)
    assert second.multiscale == name.endswith("zarr")
    assert_array_equal(second.data[0] if second.multiscale else second.data, cells.data[1])
    first.visible = False
    picture = viewer.screenshot(flash=False)
    red, green, blue = picture[len(picture) // 2, :, :3].max(axis=0)
    assert (red, blue) == (0, 0)
    assert green > 100


def test_labels_and_time(viewer):
    movie = np.arange(3 * 4 * 5 * 6, dtype="uint16").reshape(3, 1, 4, 5, 6)
    voxmill.write("a.nrrd", voxmill.Volume(movie, labels=True))
    (layer,) = viewer.open("a.nrrd", plugin="voxmill")
    assert type(layer).__name__ == "Labels"
    assert_array_equal(layer.data, movie[:, 0])


def test_the_widget_runs_an_operation_on_the_selected_layer(viewer, cells, qtbot):
    voxmill.write("a.ome.tif", cells)
    viewer.layers.selection.active = viewer.open("a.ome.tif", plugin="voxmill")[1]
    _, widget = viewer.window.add_plugin_dock_widget("voxmill", "Operations")

    def run(operation, **fields):
        widget.operation.value = operation
        for name, text in fields.items():
            widget.form[name + "_"].value = text
        widget.run.native.click()
        qtbot.waitUntil(lambda: widget.run.enabled, timeout=60_000)
        return widget.status.value

    for operation in widget.operation.choices:
        widget.operation.value = operation
        assert widget.status.value
    assert "sigma" in run("gaussian", sigma="wide")
    assert run("deconvolve", iterations="2") == "Done"
    result = viewer.layers[-1]
    assert_allclose(result.data, voxmill.deconvolve(cells[1:], iterations=2).data[0], rtol=1e-4)
    assert_allclose(result.scale, (0.3, 0.1, 0.1))
    assert_allclose(result.colormap.colors[-1], (0, 1, 0, 1))
    assert run("arithmetic", subtract=result.name) == "Done"
    assert not viewer.layers[-1].data.any()
