from . import canvas, chain_plots, check_plots, confusion_plot, group_plot, system_plot

__all__ = ["canvas", "chain_plots", "check_plots", "confusion_plot", "group_plot", "system_plot"]
