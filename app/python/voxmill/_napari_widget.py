"""One napari widget for all operations, made from their declarations. Only napari imports this."""

from dataclasses import replace
from typing import Any

import numpy as np
from magicgui import widgets
from napari import current_viewer
from superqt.utils import create_worker  # napari's own wrapper of it fails on an error

from . import _core
from ._errors import Error
from ._napari_reader import layers_of
from ._plain_calls import apply
from ._volume import Volume


def volume_of(layer: Any) -> Volume:
    """Its full resolution. Any axis before z is time, and the layer's own scale counts."""
    data = layer.data[0] if layer.multiscale else layer.data
    if getattr(layer, "rgb", False) or layer.ndim > 4:
        raise Error(
            f"'{layer.name}' must have at most the axes t, z, y, x. Split its channels first"
        )
    z, y, x = (None, None, *map(float, layer.scale))[-3:]
    unit = str(layer.units[-1])
    known: Volume = layer.metadata.get("voxmill", Volume(None))
    corner = [*map(float, layer.translate[::-1]), 0.0, 0.0]
    return replace(
        known,
        data=data[:, None] if layer.ndim == 4 else data,
        spacing=(z, y, x),
        unit=known.unit if unit == "pixel" else unit,
        origin=(corner[0], corner[1], corner[2]),
    )


def _field_for(parameter: dict[str, Any]) -> Any:
    options = {"name": parameter["name"].replace("-", "_") + "_", "label": parameter["name"]}
    options["tooltip"] = parameter["help"]
    if parameter["kind"] == "flag":
        return widgets.CheckBox(text=options.pop("label"), **options)
    if parameter["kind"] == "choice":
        choices = parameter["choices"] if parameter["default"] else ["", *parameter["choices"]]
        return widgets.ComboBox(choices=choices, value=parameter["default"], **options)
    field = widgets.LineEdit(**options)
    is_volume = parameter["kind"] == "volume"
    field.native.setPlaceholderText("a layer or a file" if is_volume else parameter["default"])
    return field


class Operations(widgets.Container):  # type: ignore[misc,unused-ignore]
    """Runs the chosen operation on the selected layer, and adds the result."""

    def __init__(self) -> None:
        super().__init__(labels=False)
        self._viewer = current_viewer()
        self._declared = {one["name"]: one for one in _core.declarations()["operations"]}
        self._choice = widgets.ComboBox(name="operation", choices=list(self._declared))
        self._form = widgets.Container(name="form")
        self._button = widgets.PushButton(name="run", text="Run on the selected layer")
        self._status = widgets.Label(name="status")
        self._status.native.setWordWrap(True)
        self.extend([self._choice, self._form, self._button, self._status])
        self._choice.changed.connect(self._show_form)
        self._button.changed.connect(self._start)
        self._show_form()

    def _show_form(self) -> None:
        declared = self._declared[self._choice.value]
        self._form.clear()
        self._form.extend(map(_field_for, declared["parameters"]))
        self._status.value = declared["summary"]

    def _keywords(self, declared: dict[str, Any]) -> dict[str, Any]:
        layers = self._viewer.layers
        keywords = {}
        for parameter, field in zip(declared["parameters"], self._form, strict=True):
            if not field.value:
                continue
            is_layer = parameter["kind"] == "volume" and field.value in layers
            keywords[field.name] = volume_of(layers[field.value]) if is_layer else field.value
        if declared["takes_input"] and layers.selection.active is not None:
            keywords["volume"] = volume_of(layers.selection.active)
        return keywords

    def _start(self) -> None:
        name = self._choice.value
        try:
            keywords = self._keywords(self._declared[name])
        except Error as error:
            self._fail(error)
            return
        self._button.enabled = False
        self._status.value = "Running"
        callbacks = {"returned": lambda result: self._add(name, result), "errored": self._fail}
        create_worker(apply, name, keywords, _connect=callbacks)

    def _fail(self, error: Exception) -> None:
        self._button.enabled = True
        self._status.value = str(error)

    def _add(self, name: str, result: Any) -> None:
        self._button.enabled = True
        if isinstance(result, dict):
            self._viewer.window.add_dock_widget(widgets.Table(result), name=name)
        else:
            volume = result if isinstance(result, Volume) else Volume(np.asarray(result))
            for data, options, kind in layers_of(volume, name, [volume.data]):
                getattr(self._viewer, f"add_{kind}")(data, **options)
        self._status.value = "Done"
