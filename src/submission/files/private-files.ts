const PRIVATE_NAME =
  /^(\.env(\.(?!example|sample|template|dist)[^/]+)?|\.envrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?|.+\.(p12|pfx|ppk)|\.netrc|\.git-credentials)$/i
/** A key file, or a cloud account's JSON. Code that only mentions the header is neither. */
const PRIVATE_KEY = /(^|"private_key": ?")-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----/m
const LARGEST_KEY_FILE = 64 * 1024

/** Whether a file is of a sort that holds its owner's credentials. */
export function isPrivate(name: string, size: number, read: () => string): boolean {
  return PRIVATE_NAME.test(name) || (size <= LARGEST_KEY_FILE && PRIVATE_KEY.test(read()))
}
