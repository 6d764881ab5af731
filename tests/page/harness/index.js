export * from "./browser.js";
export * from "./common.js";
export * from "./daemon.js";
export * from "./meeting.js";
export * from "./sound_server.js";
