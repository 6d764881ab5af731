// A running `diarized serve`, with a port and a state directory of its own.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import WebSocket from "ws";
import { checkout, eventually } from "./common.js";

const BINARY = process.env.DIARIZED_BIN ?? checkout("target/debug/diarized");

export class Daemon {
  folder = mkdtempSync(join(tmpdir(), "diarized-page-"));
  address = "127.0.0.1:0";
  log = "";

  /** A daemon that passes `probe`, and is stopped when the test `t` ends. `limits` and `config` are TOML. */
  static async start(t, { token, limits = "", config = "", env = {}, probe = "readyz" } = {}) {
    const daemon = Object.assign(new Daemon(), { token, env, probe });
    t.after(async () => {
      await daemon.stop("SIGKILL");
      rmSync(daemon.folder, { recursive: true });
    });
    // How many streams a busy test machine has time for must not decide a test.
    const toml = `${config}\n[limits]\nrefuse_when_busy = false\n${limits}`;
    writeFileSync(join(daemon.folder, "config.toml"), toml);
    await daemon.run();
    return daemon;
  }

  get url() {
    return `http://${this.address}/`;
  }

  /** Starts it, on the same port and state as before if it has run. */
  async run() {
    const env = {
      DIARIZED_CONFIG: join(this.folder, "config.toml"),
      DIARIZED_DEVICE: "cpu",
      DIARIZED_LISTEN: this.address,
      DIARIZED_MODELS: checkout(".cache/models"),
      DIARIZED_STATE_DIR: join(this.folder, "state"),
      DIARIZED_TOKEN: this.token,
      HOME: this.folder,
      ...this.env,
    };
    this.log = "";
    this.child = spawn(BINARY, ["serve"], { env, stdio: ["ignore", "ignore", "pipe"] });
    this.child.stderr.on("data", (text) => (this.log += text));
    await once(this.child, "spawn");
    await eventually("the daemon to be ready", async () => {
      if (this.child.exitCode !== null) throw new Error(`the daemon exited:\n${this.log}`);
      const address = /http:\/\/([^/]+)\//.exec(this.log)?.[1];
      this.address = address ?? this.address;
      return address && (await fetch(this.url + this.probe)).ok;
    });
  }

  async stop(signal) {
    if (this.child?.pid && this.child.kill(signal)) await once(this.child, "exit");
  }

  async request(path, init = {}) {
    const headers = { "content-type": "application/json", ...this.#authorization };
    const response = await fetch(this.url + path, { headers, ...init });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response;
  }

  async get(path) {
    return (await this.request(path)).json();
  }

  async send(method, path, body) {
    return (await this.request(path, { method, body: JSON.stringify(body) })).json();
  }

  /** Opens a stream's audio socket. */
  async sender(id, query = "") {
    const url = `ws://${this.address}/v1/streams/${id}/audio?${query}`;
    const socket = new WebSocket(url, { headers: this.#authorization });
    await once(socket, "message");
    // The daemon is killed when a test ends.
    socket.on("error", () => {});
    return {
      send: (audio) => socket.send(audio),
      drop: () => socket.terminate(),
      async end() {
        socket.send(JSON.stringify({ type: "end" }));
        await once(socket, "close");
      },
    };
  }

  /** Sends 16-bit audio as a whole stream. */
  async label(id, audio) {
    const sender = await this.sender(id);
    sender.send(audio);
    await sender.end();
  }

  get #authorization() {
    return this.token ? { authorization: `Bearer ${this.token}` } : {};
  }
}
