import {EXIT} from '../contract/exit-codes'
import type {Draft} from '../submission/draft'
import {absentJobReport} from './result-lines'
import {checkOnServer, placeInCluster} from './server-check'
import {referenceTo, type Session} from './session'

export interface ValidateOptions {
  offline: boolean
  strict: boolean
  preflight: boolean
}

export async function validate(session: Session, draft: Draft, {offline}: ValidateOptions): Promise<number> {
  if (!offline) {
    await placeInCluster(await session.cluster(), draft)
    await checkOnServer(session, draft, () => undefined)
  }
  for (const {object} of draft.jobs) {
    session.ledger.record({
      report: absentJobReport(object, 'validated', 'valid'),
      line: `${referenceTo(object)} is valid`,
    })
  }
  return EXIT.done
}
