// A real OpenID Connect provider on loopback. Anybody may log in, under any name.
// Usage: node provider.mjs <the module of oidc-provider> <port> <certificate file> <key file>
import { generateKeyPairSync } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";

const [module, port, certificate, key] = process.argv.slice(2);
const { default: Provider } = await import(module);

const signingKey = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
const client = (id) => ({ client_id: id, token_endpoint_auth_method: "none", redirect_uris: ["http://127.0.0.1/done"] });
const provider = new Provider(`https://127.0.0.1:${port}`, {
  clients: [client("warren"), client("another")],
  jwks: { keys: [signingKey] },
  claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
  conformIdTokenClaims: false,
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, email: `${id}@example.com`, email_verified: id !== "unverified", groups: ["dev"] }),
  }),
});
createServer({ cert: readFileSync(certificate), key: readFileSync(key) }, provider.callback()).listen(port, "127.0.0.1");
