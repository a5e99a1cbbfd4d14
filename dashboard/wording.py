"""Plain sentences for the codes that are stored."""

from levers.core.delivery import Obstacle

MODE_EFFECTS = {
    "off": "The provider receives each request as it was sent.",
    "observe": "Routing is measured; the provider still receives every tool.",
    "enforce": "The provider receives only the kept tools. Misses can no longer be seen.",
}
OBSTACLES: dict[str, str] = {
    Obstacle.BOUND_THINKING: (
        "The model ties its thinking to the list of tools, and would reject the conversation if "
        "that list changed."
    ),
    Obstacle.UNKNOWN_MODEL: (
        "The model has no profile, so it may reject a changed list of tools. Add a model profile "
        "if it does not."
    ),
    Obstacle.THREAD: "A message thread fixes its tools when it starts.",
    Obstacle.TOOLS_CHANGED: "The caller changed its tools in the middle of the turn.",
    Obstacle.ONLY_DEFERRED: "Only deferred tools would have been left, which providers refuse.",
    Obstacle.OTHER_TOOLS: "No listed tool was needed, but the request defines others elsewhere.",
    Obstacle.FAULT: "Deciding failed. The call's record and the log give the cause.",
}
