export const MASK = '***'

const CREDENTIAL_WORD =
  /(^|_)(\w*(token|secret|password|passwd|passphrase|apikey|credential)|secrets|credentials|key|pass|pwd|pw|pat|auth|authorization|dsn|cookie|webhook|sas|connection_string)\d*(_|$)/

/** Names of a setting about a credential, or of where one is kept. */
const NOT_THE_CREDENTIAL =
  /_(name|ref|file|path|dir|seconds)$|^(key|secret|topology_key|image_pull_secrets|automount_\w+)$/

const TOKEN_SHAPE =
  /\b(?:hf_|gh[pousr]_|github_pat_|glpat-|sk-|xox[a-z]-|AKIA|ASIA|AIza|eyJ|wandb_v1_)[\w.+/=-]{12,}|(?<=:\/\/[^\s:/@]{0,100}:)[^\s@]{1,200}(?=@)|(?<=\b(?:Bearer|Basic) )[\w.+/=-]{8,}/g

/** What leads up to a value: `NAME=`, `--name ` with perhaps a continued line, and `"name": ` or `"--name", `. */
const SETTING =
  /(?<![\w-])(?:([\w-]+)=|(--[\w-]+)(?:[ \t]|\\\r?\n)+(?!-)|([\w-]+)["']: ?(?=["'])|(--[\w-]+)["'], ?(?=["'][^-]))(?=(\\?"[^"]*"|'[^']*'|[^\s"']+))/g

/** A variable, a switch or a file in place of the credential itself. */
const STAND_IN = /^(\$[A-Z_][A-Z\d_]*|\$\(\w+\)|\$\{\w+\}|[Tt]rue|[Ff]alse|(\/[a-z\d._-]+){2,})?$/

/** `HF_TOKEN`, `dbPassword` and `--api-key` are; `MAX_TOKENS`, `TOKENIZER` and `secretName` are not. */
export function namesCredential(name: string): boolean {
  const words = name
    .slice(-100)
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, '_')
  return name === 'KEY' || name === 'SECRET' || (CREDENTIAL_WORD.test(words) && !NOT_THE_CREDENTIAL.test(words))
}

export function isStandIn(value: string): boolean {
  return STAND_IN.test(unquoted(value))
}

export function unquoted(value: string): string {
  return value.replace(/^\\?["']|\\?["'],?$/g, '')
}

/** Masks what is a credential by its looks: a known token prefix, a password in a URL, `--token=...`. */
export function maskCredentials(text: string): string {
  return text
    .replace(TOKEN_SHAPE, MASK)
    .replace(SETTING, (lead, variable, flag, key, item, value) =>
      namesCredential(variable ?? flag ?? key ?? item) && !isStandIn(value) ? `${lead}\0` : lead,
    )
    .replace(/\0(\\?"[^"]*"|'[^']*'|[^\s"']+)/g, MASK)
}
