from . import launch

launch("baseline")
