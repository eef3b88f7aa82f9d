from . import launch

launch("history")
