export * from "./browser.js";
export * from "./common.js";
export * from "./daemon.js";
export * from "./meeting.js";
