// Debian's Node.js is older than 22, and has no WebSocket of its own.
globalThis.WebSocket ??= require("ws");
