from . import launch

launch("adopt")
