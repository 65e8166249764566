import type {Signature} from './signature'

/** Model hubs, trackers and object stores. Trouble with one reads like trouble with a peer. */
// biome-ignore format: one row per signature
export const SERVICES: Signature[] = [
  {id: 'hub-access', pattern: /GatedRepoError|RepositoryNotFoundError|access (a )?gated repo|is not a valid model identifier|\b40[13] Client Error.{0,200}huggingface/, example: 'huggingface_hub.errors.GatedRepoError: 401 Client Error.', meaning: 'may not read a model on the hub', advice: 'Check the name, and that HF_TOKEN holds a token whose account may read it.'},
  {id: 'tracker-login', pattern: /api_key not configured|No API key configured|wandb.{0,80}(401|[Pp]ermission denied|not logged in)|wandb\.errors\.\w{0,20}\.?(Usage|Authentication)Error/, example: 'wandb.errors.errors.UsageError: api_key not configured (no-tty).', meaning: 'could not log in to its tracker', advice: 'Give it WANDB_API_KEY from a Secret, or set WANDB_MODE=offline.'},
  {id: 'store-access', pattern: /NoCredentialsError|DefaultCredentialsError|\((AccessDenied|ExpiredToken|InvalidAccessKeyId|NoSuchKey|NoSuchBucket|40[134])\) when calling|\b40[134] Client Error/, example: 'botocore.exceptions.NoCredentialsError: Unable to locate credentials', advice: "Check the address, and the pod's credentials or service account."},
  {id: 'service-unavailable', pattern: /\b(urllib3?|botocore|requests|aiohttp|httpx|httpcore|http\.client|psycopg2?|redis|huggingface_hub|wandb|mlflow|google\.api_core)\.[\w.]{0,80}(Error|Exception|Timeout|Unavailable)\b|\b(429|50[0234]) (Client|Server) Error|couldn't connect to '?https:/, example: "requests.exceptions.ConnectionError: HTTPSConnectionPool(host='hub.example.com', port=443): Max retries exceeded", advice: 'A service outside the job failed, or the pod cannot reach it. Download what you can beforehand.', failure: 'unknown'},
]
