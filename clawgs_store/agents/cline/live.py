"""What the arguments of Cline's processes mean."""

from clawgs_store.agents.live import Live


class ClineLive(Live):
    folder_options = ("--cwd", "-c")
    service_options = ("--cline-hub-daemon",)
