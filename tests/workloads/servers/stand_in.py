"""A llama-server that does no arithmetic. Its counters move as those of build 9222 were seen to.

Run as a program, it generates 18 tokens a second for good: `stand_in.py --port PORT MODEL PARAMETERS`.
"""

import json
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BATCH = 512
SECRET = "my prompt is a secret"


class Engine:
    """With `is_recent`, slots state their prompts' lengths, as from May 2026 on."""

    def __init__(self, slots=4, is_recent=False):
        self.slots = [{"id": place, "is_processing": False, "speculative": False} for place in range(slots)]
        self.is_recent, self.queue, self.running, self.tasks = is_recent, deque(), {}, 0
        self.totals = dict.fromkeys(
            ["prompt_tokens_total", "tokens_predicted_total", "n_decode_total", "n_tokens_max"], 0
        )
        self.tokens = self.attended = 0  # the truth: generated tokens, and the positions that all attended to

    def ask(self, prompt, reply, cancel_at=None):
        self.queue.append({"prompt": prompt, "reply": reply, "cancel_at": cancel_at, "read": 0, "made": 0})

    def work(self, steps=10**6):
        for _ in range(steps):
            free = (slot for slot in self.slots if not slot["is_processing"])
            for slot in sorted(free, key=lambda slot: slot.get("id_task", -1))[: len(self.queue)]:
                self.tasks += 1
                slot |= {"is_processing": True, "id_task": self.tasks, "prompt": SECRET}
                slot.setdefault("next_token", [{"has_next_token": True, "n_remain": -1, "n_decoded": 0}])
                self.running[slot["id"]] = self.queue.popleft()
            if not self.running:
                return
            self.totals["n_decode_total"] += 1
            for place, request in list(self.running.items()):
                self._advance(self.slots[place], request)

    def _advance(self, slot, request):
        totals, prompt = self.totals, request["prompt"]
        request["read"] = min(prompt, request["read"] + BATCH)
        request["made"] = made = request["made"] + (request["read"] == prompt)
        context = request["read"] + max(0, made - 1)
        totals["n_tokens_max"] = max(totals["n_tokens_max"], context)
        if self.is_recent:
            slot |= {"n_prompt_tokens": context, "n_prompt_tokens_processed": request["read"]}
        if not made:
            return
        if made == 1:
            totals["prompt_tokens_total"] += prompt
            self.attended += prompt * (prompt + 1) / 2
        self.tokens, self.attended = self.tokens + 1, self.attended + prompt + made
        left = request["reply"] - made
        slot["next_token"] = [{"has_next_token": left > 0, "n_remain": left, "n_decoded": made}]
        if not left or made == request["cancel_at"]:
            totals["tokens_predicted_total"] += 0 if left else made
            slot["is_processing"] = False
            del self.running[slot["id"]]

    def metrics(self):
        return self.totals | {"requests_processing": len(self.running)}


class StandIn(ThreadingHTTPServer):
    """`replies` takes the place of the answer at a path: a status, bytes, or a function of the handler."""

    daemon_threads = True

    def __init__(self, model="", parameters=0, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.engine, self.lock, self.asked, self.replies = Engine(), threading.Lock(), [], {}
        self.props = {"total_slots": 4, "model_path": str(model), "is_sleeping": False}
        self.parameters = parameters
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def work(self, *requests, steps=10**6):
        with self.lock:
            for request in requests:
                self.engine.ask(*request)
            self.engine.work(steps)

    def answer(self, path):
        sampling = {f"setting_{number}": 0.800000011920929 for number in range(40)}
        with self.lock:
            metrics = self.engine.metrics().items()
            replies = {
                "/props": self.props,
                "/slots": [slot | {"params": sampling} for slot in self.engine.slots],
                "/v1/models": {"data": [{"meta": {"n_params": self.parameters}}]},
            }
            if path == "/metrics":
                return "".join(
                    f"# TYPE llamacpp:{k} counter\nllamacpp:{k} {v}\n" for k, v in metrics
                ).encode()
            return json.dumps(replies[path]).encode() if path in replies else 404

    def handle_error(self, request, client_address):
        """jettop hangs up on a reply that is too long."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.replies.get(self.path) or self.server.answer(self.path)
        self.server.asked.append(self.path)
        if callable(reply):
            return reply(self)
        status, body = (reply, b"{}") if isinstance(reply, int) else (200, reply)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(body)
        return None

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    *_, port, model, parameters = sys.argv
    server = StandIn(model, int(parameters), int(port))
    print("listening", flush=True)
    with suppress(KeyboardInterrupt):
        while True:
            server.work(*[(200, 150)] * (not server.engine.running), steps=1)
            time.sleep(1 / 18)
