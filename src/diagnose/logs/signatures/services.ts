import {byCase, ORDINARY, type Signature} from './signature'

// biome-ignore format: one row per case
const OF_HUB = byCase(() => [
  [/GatedRepoError|access (a )?gated repo/, "The model is gated. Accept its terms on the hub, and give the job that account's token in HF_TOKEN."],
])

// biome-ignore format: one row per case
const OF_STORE = byCase(() => [
  [/NoSuchKey|NoSuchBucket|\(404\)|404 Client/, 'Nothing is at that address. Check its spelling.'],
  [/ExpiredToken/, 'Its credentials have expired. A service account renews them, and a copied token does not.'],
  [/CredentialsError/, 'Give the pod credentials, from a Secret or through its service account.'],
])

/** These libraries also raise errors for a wrong argument, which say nothing of the service. */
// biome-ignore format: one row per case
const OF_SERVICE = byCase(() => [
  [/\b429 Client|Too Many Requests|SlowDown/, 'The service limits how often it may be asked. Have one rank download, or download beforehand.'],
  [/CERTIFICATE_VERIFY_FAILED/, "The image does not trust the service's certificate. Behind a proxy, add its authority with REQUESTS_CA_BUNDLE."],
  [/^(?!\s{1,12}File ).{0,600}(onnect|[Tt]ime(d )?out|Max retries|Server Error|InternalError|[Uu]navailable|unreachable|IncompleteRead|resol(ve|ution)|not known|CommError)/m, {}],
], ORDINARY)

/** Model hubs, trackers and object stores. Trouble with one reads like trouble with a peer. */
// biome-ignore format: one row per signature
export const services = (): Signature[] => [
  {id: 'hub-access', pattern: /GatedRepoError|RepositoryNotFoundError|access (a )?gated repo|is not a valid model identifier|\b40[13] Client Error.{0,200}huggingface/, example: 'huggingface_hub.errors.GatedRepoError: 401 Client Error.', meaning: 'may not read a model on the hub', advice: 'Check the name, and that HF_TOKEN holds a token whose account may read it.', details: OF_HUB},
  {id: 'tracker-login', pattern: /api_key not configured|No API key configured|\bwandb(: ERROR|\.errors).{0,80}(\b401\b|not logged in|403: Forbidden|permission denied)|wandb\.errors\.\w{0,20}\.?AuthenticationError/, example: 'wandb.errors.errors.UsageError: api_key not configured (no-tty).', meaning: 'could not log in to its tracker', advice: 'Give it WANDB_API_KEY from a Secret, or set WANDB_MODE=offline.'},
  {id: 'store-access', pattern: /NoCredentialsError|DefaultCredentialsError|\((AccessDenied|ExpiredToken|InvalidAccessKeyId|NoSuchKey|NoSuchBucket|40[134])\) when calling|\b40[134] Client Error/, example: 'botocore.exceptions.NoCredentialsError: Unable to locate credentials', advice: "Check the address, and the pod's credentials or service account.", details: OF_STORE},
  {id: 'ray-unreachable', pattern: /Failed to connect to Ray at address|No available agent to submit job|Failed to connect to GCS/, example: 'ConnectionError: Failed to connect to Ray at address: http://tune-head-svc:8265.', advice: "Ray did not answer. Check that its head is ready, and that the pod can reach the head's Service.", failure: 'unknown'},
  {id: 'service-unavailable', pattern: /\b(urllib3?|botocore|requests|aiohttp|httpx|httpcore|http\.client|psycopg2?|redis|huggingface_hub|wandb|mlflow|google\.api_core)\.[\w.]{0,80}(Error|Exception|Timeout|Unavailable)\b|\b(429|50[0234]) (Client|Server) Error|couldn't connect to '?https:/, example: "requests.exceptions.ConnectionError: HTTPSConnectionPool(host='hub.example.com', port=443): Max retries exceeded", advice: 'A service outside the job failed, or the pod cannot reach it. Download what you can beforehand.', failure: 'unknown', details: OF_SERVICE},
]
