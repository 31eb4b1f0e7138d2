"""Makes small traces in the form of PyTorch's profiler, and reads what is said of them."""

import json

US = 1000


def rows(perfwright, run, view, *options):
    return perfwright.json("report", run, "--by", view, "--json", *options)["rows"]


def findings(perfwright, run):
    return perfwright.json("advise", run, "--json", "--no-save")["findings"]


def topics(perfwright, run):
    return {finding["topic"]: finding for finding in findings(perfwright, run)}


def event(category, name, start, length, tid=1, pid=1, **arguments):
    place = {"pid": pid, "tid": tid, "ts": start, "dur": length}
    return {"ph": "X", "cat": category, "name": name, **place, "args": arguments}


def launched(number, name, launch, start, length, stream=7, gpu=0, category="kernel"):
    return [
        event("cuda_runtime", "cudaLaunchKernel", launch, 2, pid=100, correlation=number),
        event(category, name, start, length, stream, gpu, correlation=number),
    ]


def trace_of(make, events, name="run.pwr", **keys):
    trace = {"schemaVersion": 1, "traceEvents": events, **keys}
    return make.imported(name, json.dumps(trace), "json")
