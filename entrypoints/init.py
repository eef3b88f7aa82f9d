from . import launch

launch("init")
