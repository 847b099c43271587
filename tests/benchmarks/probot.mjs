// Probot at its quickest: it verifies and parses each webhook, and then stores and logs nothing.
import { Probot, Server } from "probot";
import { pino } from "pino";

const server = new Server({
  host: "127.0.0.1",
  port: Number(process.env.PORT),
  webhookPath: "/webhook",
  log: pino({ level: "error" }),
  Probot: Probot.defaults({
    appId: process.env.GITHUB_APP_ID,
    privateKey: process.env.GITHUB_PRIVATE_KEY,
    secret: process.env.GITHUB_WEBHOOK_SECRET,
    baseUrl: process.env.GITHUB_API_URL,
    logLevel: "error",
  }),
});
await server.load((app) => app.onAny(async () => {}));
await server.start();
console.error(JSON.stringify({ message: "ready", url: `http://127.0.0.1:${process.env.PORT}` }));
