// A PulseAudio of the test's own, with a loudspeaker and a microphone that exist only in it.

import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { eventually } from "./common.js";

/** Gives the variables that lead a program to it, and a way to speak into its microphone. */
export async function soundServer(t) {
  const folder = mkdtempSync(join(tmpdir(), "diarized-sound-"));
  const socket = join(folder, "native");
  const env = { HOME: folder, XDG_RUNTIME_DIR: folder, PULSE_SERVER: `unix:${socket}` };
  const children = [];
  const run = (program, ...args) => {
    const child = spawn(program, args, {
      env: { PATH: process.env.PATH, ...env },
      stdio: "ignore",
    });
    children.push(child);
  };
  t.after(() => {
    children.forEach((child) => child.kill("SIGKILL"));
    rmSync(folder, { recursive: true, maxRetries: 5 });
  });
  const modules = [
    "module-null-sink sink_name=speakers norewinds=1",
    "module-null-sink sink_name=room norewinds=1",
    "module-remap-source source_name=microphone master=room.monitor",
    `module-native-protocol-unix auth-anonymous=1 socket=${socket}`,
  ];
  const loads = modules.flatMap((module) => ["--load", module]);
  run("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no", ...loads);
  await eventually("the sound server", () => existsSync(socket));
  return {
    env: { ...env, PULSE_SINK: "speakers", PULSE_SOURCE: "microphone" },
    speak: (file) => run("paplay", "--device=room", file),
  };
}
