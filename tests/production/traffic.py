import httpx2
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.books import BALANCED, audit
from benchmarks.cluster import METRICS_TOKEN
from benchmarks.load import Load
from tests.end_to_end.waiting import until


def load_on(cluster, key):
    urls = [server.url for server in cluster.servers.values()]
    return Load(urls, key, streams=4, chunk_seconds=0.02, others=1)


def more_calls(load, count=30):
    goal = len(load.completed) + count
    until(lambda: len(load.completed) >= goal, patience=60)


def assert_books_balance(cluster, load):
    cluster.wait_until_stored()
    assert load.completed
    assert audit(cluster["a"], load.completed) == BALANCED


def metric(server, name):
    """Summed over its labels."""
    headers = {"authorization": f"Bearer {METRICS_TOKEN}"}
    text = httpx2.get(f"{server.url}/metrics", headers=headers, trust_env=False).text
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    [_, *_] = values = [sample.value for sample in samples if sample.name == name]
    return sum(values)


def page_says(operator, text):
    until(lambda: text in operator.get("/").text, patience=60)
