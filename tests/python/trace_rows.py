"""Decodes a Perfetto or OTLP export with the format's own definitions.

Prints it as JSON, in the columns of the CSV export. Usage: trace_rows.py perfetto|otlp FILE
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path

from google.protobuf.message import Message
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

Row = dict[str, object]


def decode(message: Message, data: bytes) -> Message:
    message.ParseFromString(data)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "some field is not in the definitions"
    return message


def value_of(message: Message) -> object:
    return getattr(message, message.WhichOneof("value"))


def perfetto_rows(data: bytes) -> list[Row]:
    packets = decode(Trace(), data).packet
    assert all(packet.trusted_packet_sequence_id for packet in packets)
    described = (it.track_descriptor for it in packets if it.HasField("track_descriptor"))
    tracks = {track.uuid: track for track in described}
    rows, stacks, arrows = [], defaultdict(list), {}
    events = (packet for packet in packets if packet.HasField("track_event"))
    for packet in sorted(events, key=lambda packet: packet.timestamp):
        event = packet.track_event
        stack = stacks[event.track_uuid]
        if event.type == TrackEvent.TYPE_SLICE_END:
            row = stack.pop()
            row["duration_ns"] = packet.timestamp - row["start_unix_ns"]
            continue
        assert event.type == TrackEvent.TYPE_SLICE_BEGIN
        row = {it.name: value_of(it) for it in event.debug_annotations}
        assert len(row) == len(event.debug_annotations)
        track = tracks[event.track_uuid]
        assert stack or track.name == f"thread {row['thread']}"
        process = tracks[track.parent_uuid].process
        host, pid = re.fullmatch(r"app on (\w+)(?: \(pid (\d+)\))?", process.process_name).groups()
        row |= {"host": host, "pid": pid or process.pid, "start_unix_ns": packet.timestamp}
        row |= {"application": event.categories[0], "transaction": event.name}
        for parent in stack[-1:] + [arrows.pop(flow) for flow in event.terminating_flow_ids]:
            assert (parent["run"], parent["id"]) == (row["parent_run"], row["parent_id"])
        arrows |= dict.fromkeys(event.flow_ids, row)
        stack.append(row)
        rows.append(row)
    assert not arrows
    return rows


def otlp_rows(data: bytes) -> list[Row]:
    codes = {
        "good": Status.STATUS_CODE_OK,
        "failed": Status.STATUS_CODE_ERROR,
        "aborted": Status.STATUS_CODE_ERROR,
    }
    spans, traces = {}, set()
    for group in decode(ExportTraceServiceRequest(), data).resource_spans:
        resource = {it.key: value_of(it.value) for it in group.resource.attributes}
        (scope,) = group.scope_spans
        assert scope.scope.name == "arm-report"
        for span in scope.spans:
            assert (len(span.trace_id), len(span.span_id)) == (16, 8)
            assert any(span.trace_id) and any(span.span_id) and span.span_id not in spans
            row = {it.key: value_of(it.value) for it in span.attributes}
            assert len(row) == len(span.attributes) and span.kind == Span.SPAN_KIND_INTERNAL
            assert span.status.code == codes.get(row["status"], Status.STATUS_CODE_UNSET)
            row |= {"host": resource["host.name"], "pid": resource["process.pid"]}
            row |= {"run": resource["service.instance.id"], "application": resource["service.name"]}
            row |= {"transaction": span.name, "start_unix_ns": span.start_time_unix_nano}
            if row["status"] != "unfinished":
                row["duration_ns"] = span.end_time_unix_nano - span.start_time_unix_nano
            if span.parent_span_id:
                trace_id, parent = spans[span.parent_span_id]
                assert trace_id == span.trace_id
                row |= {"parent_run": parent["run"], "parent_id": parent["id"]}
            else:
                assert span.trace_id not in traces
                traces.add(span.trace_id)
            spans[span.span_id] = (span.trace_id, row)
    return [row for _, row in spans.values()]


if __name__ == "__main__":
    read = {"perfetto": perfetto_rows, "otlp": otlp_rows}[sys.argv[1]]
    rows = read(Path(sys.argv[2]).read_bytes())
    print(json.dumps([{key: str(value) for key, value in row.items()} for row in rows]))
