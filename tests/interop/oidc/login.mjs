// Logs in as a browser and kubectl's login plugin would, by authorization code with PKCE, and prints the ID token.
// Usage: node login.mjs <issuer> <client> <account>
import { createHash, randomBytes } from "node:crypto";

const [issuer, client_id, login] = process.argv.slice(2);
const redirect_uri = "http://127.0.0.1/done";
const cookies = new Map();

async function visit(url, form) {
  const response = await fetch(url, {
    method: form ? "POST" : "GET",
    body: form && new URLSearchParams(form),
    headers: { cookie: [...cookies.values()].join("; ") },
    redirect: "manual",
  });
  for (const [cookie] of response.headers.getSetCookie().map((line) => line.split(";"))) {
    cookies.set(cookie.split("=")[0], cookie);
  }
  if (response.status >= 400) throw new Error(`${url}: ${await response.text()}`);
  return response;
}
const follow = async (url, form) => new URL((await visit(url, form)).headers.get("location"), issuer);

const endpoints = await (await visit(`${issuer}/.well-known/openid-configuration`)).json();
const code_verifier = randomBytes(32).toString("base64url");
const query = new URLSearchParams({
  client_id,
  redirect_uri,
  response_type: "code",
  scope: "openid email groups",
  code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
  code_challenge_method: "S256",
});
let url = await follow(`${endpoints.authorization_endpoint}?${query}`);
for (const form of [{ prompt: "login", login, password: "any" }, { prompt: "consent" }]) {
  url = await follow(await follow(url, form));
}
const grant = { grant_type: "authorization_code", code: url.searchParams.get("code"), code_verifier };
console.log((await (await visit(endpoints.token_endpoint, { ...grant, client_id, redirect_uri })).json()).id_token);
