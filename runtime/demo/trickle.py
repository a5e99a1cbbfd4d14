"""Keeps a few calls going while the demo runs, under whatever is published at the time."""

import random
import threading
import time

from levers.tenants import with_live_versions
from runtime.demo.player import Player
from runtime.demo.samples import load_samples
from runtime.ledger.file_store import FileStore
from telemetry.outbox import Outbox

SECONDS_BETWEEN_TURNS = 3


def trickle(stop: threading.Event) -> None:
    samples, chance = load_samples(), random.Random()
    weights = [sample.conversations_per_day for sample in samples]
    player = Player(FileStore(), Outbox().append, time.time)
    while not stop.wait(1):
        [sample] = chance.choices(samples, weights)
        for tenant in with_live_versions().filter(slug=sample.slug):
            turns = sample.draw_conversation(chance)
            for _ in player.play(sample, tenant.as_live, turns):
                stop.wait(SECONDS_BETWEEN_TURNS)
