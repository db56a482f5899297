// Takes the secrets out of a policy file's text, so that none leaves the browser for a plan.

const STRING = String.raw`"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'`;
const SECRET_KEY = String.raw`(?<![\w-])["']?(plain|verifier|password|jwks_token|console_client_secret|client_secret|salt|stored_key|server_key)["']?`;
const PIECES = new RegExp(String.raw`${SECRET_KEY}[ \t]*=[ \t]*(${STRING})|${STRING}|#.*`, "g");

/**
 * Lines keep their numbers, so that faults point to the right ones.
 * @param {string} toml
 */
export function withholdSecrets(toml) {
  return toml.replace(PIECES, (piece, /** @type {string=} */ key, value) => {
    const breaks = piece.replace(/[^\n]/g, "");
    if (piece.startsWith("#")) return "";
    if (key === "plain" || key === "verifier") return `withheld = ""${breaks}`;
    if (key) return `${key} = "${value.replace(/["'\s]/g, "").replace(/[^=]/g, "A")}"${breaks}`;
    return /^["']+tenantry-v1\./.test(piece) ? `{ withheld = "" }${breaks}` : piece;
  });
}
