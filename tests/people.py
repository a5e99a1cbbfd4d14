from levers.actors import Actor

OPS = Actor("ops")
