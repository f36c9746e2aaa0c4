// Joins standard input and output to Perfetto's trace processor, as its web page has it: a worker
// script and WebAssembly, in the current folder.

const fs = require("fs");

const requests = fs.readFileSync(0);
const port = { postMessage: (reply) => process.stdout.write(reply) };
const worker = { location: { href: "" } };

class FileRequest {
  open(method, name) { this.response = fs.readFileSync(name); }
  send() {}
}

let script = fs.readFileSync("engine_bundle.js", "utf8");
script = script.replace("selfWorker.onmessage =", "selfWorker.bridge = wasmBridge; $&");
new Function("self", "importScripts", "XMLHttpRequest", "process", "console", script)(
  worker, () => {}, FileRequest, undefined, new console.Console(process.stderr));
worker.bridge.whenInitialized.then(() => {
  worker.onmessage({ data: port });
  port.onmessage({ data: requests });
});
