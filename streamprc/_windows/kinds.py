"""Which window an extent calls for."""

from streamprc._windows.pane_window import PaneWindow
from streamprc._windows.row_window import RowWindow
from streamprc._windows.timekeeper import Timekeeper
from streamprc._windows.window import Window


def new_window(time: Timekeeper) -> Window:
    if time.extent.rows:
        return RowWindow(time)
    return PaneWindow(time) if time.extent.step else Window(time)
