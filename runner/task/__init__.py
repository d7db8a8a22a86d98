"""From a goal as typed or saved to the frozen contract of a run."""
