// biome-ignore-all lint/suspicious/noTemplateCurlyInString: shell scripts are what is tested
import {execFileSync} from 'node:child_process'
import fc from 'fast-check'
import {describe, expect, test} from 'vitest'
import {shellLine} from '../../../src/base/shell'
import {commandsIn} from '../../../src/base/shell-script'
import type {Finding} from '../../../src/contract/findings'
import {hintText} from '../../../src/contract/hints'
import {joiningFindings} from '../../../src/draft/run/joining'
import type {RunSettings} from '../../../src/draft/run/settings'

const FILES: Record<string, string> = {
  'hf.py': 'from transformers import (\n  AutoModel,\n  Trainer,\n)\nTrainer(model).train()\n',
  'dotted.py': 'import transformers\n# Lightning would spawn() here.\ntransformers.Trainer(model).train()\n',
  'pkg/sft.py': 'import lightning as L\nfrom trl import SFTTrainer\nL.seed_everything(1)\nSFTTrainer(model).train()\n',
  'loop.py': 'from accelerate import Accelerator\naccelerator = Accelerator()\n',
  'ddp.py': 'import torch.distributed as dist\nif "RANK" in os.environ:\n  dist.init_process_group("nccl")\n',
  'spawns.py': 'dist.init_process_group("nccl")\nmp.spawn(main, nprocs=8, args=[os.environ["NODE_RANK"]])\n',
  'spawns-alone.py': 'dist.init_process_group("nccl")\nmp.spawn(main, nprocs=8)\n',
  'lit-cli.py': 'from lightning.pytorch.cli import LightningCLI\nLightningCLI(Model)\n',
  'subclass.py': 'from pkg.sft import OurTrainer\nOurTrainer(model).train()\n',
  'delegates.py': 'from pkg import start\ndist.init_process_group("nccl")\nstart.go(main)\n',
  'pkg/start.py': 'def go(main):\n  mp.start_processes(main, [os.getenv("NODE_RANK")])\n',
  'thin.py': 'from pkg.sft import main\nmain()\n',
  'lit.py': 'import lightning.pytorch as pl\nfrom transformers import AutoModel\npl.Trainer(num_nodes=2).fit(model)\n',
  'lit-one.py': 'from pytorch_lightning import Trainer\nTrainer(devices=8, num_nodes=1).fit(model)\n',
  'flax.py': 'import jax\nfrom transformers import AutoTokenizer\njax.distributed.initialize()\n',
  'told.py': '"""Like from transformers import Trainer\nfrom transformers import Trainer\n"""\nTrainer(model)\n',
  'one.yaml': 'distributed_type: FSDP\nmachine_rank: 0\nnum_machines: 1\n',
  'two.yaml': 'machine_rank: 0\nnum_machines: 2\nmain_process_ip: a-0.a\n',
  'zero.yaml': 'deepspeed_config:\n  zero_stage: 3\ndistributed_type: DEEPSPEED\nnum_machines: 1\n',
  'ds.sh': '#!/bin/bash\nset -e\n# torchrun train.py\ndeepspeed --num_gpus 8 \\\n  train.py "$@" 2>&1 | tee log\n',
  'scripts/go': '#!/usr/bin/env bash\nmain() {\n  torchrun --standalone train.py\n}\nmain\n',
  'megatron.sh':
    'NNODES=1\nARGS=(\n  --nproc_per_node 8 # all\n  --nnodes $NNODES\n)\ntorchrun "${ARGS[@]}" train.py\n',
  'kubeflow.sh': 'N=${WORLD_SIZE:-1}\ntorchrun --nnodes $N --node_rank ${RANK:-0} train.py\n',
  'portable.sh':
    'torchrun --nnodes ${NNODES:-1} --node_rank ${NODE_RANK:-0} --master_addr ${MASTER_ADDR:-localhost} a.py',
  'either.sh': 'if [ "$NNODES" -gt 1 ]; then\n  torchrun a.py\nelse\n  torchrun --standalone a.py\nfi\n',
  'modes.sh': 'case $MODE in\n  deepspeed) deepspeed a.py ;;\n  *) python a.py ;;\nesac\n',
  'ssh.sh': 'if [ $NODE_RANK = 0 ]; then mpirun --hostfile hosts python a.py; else /usr/sbin/sshd -D; fi\n',
  'usage.sh': 'cat <<EOF\ndeepspeed train.py\nEOF\ntorchrun train.py\n',
  'mixed.sh':
    'N=$(nproc --all)\nMEET="\n --nproc_per_node $N \\\n --nnodes 1"\nMODEL="--a 1 --b $HOME"\nNONE=\ntorchrun $NONE $MEET $SCRIPT --c $MODEL\n',
  'local.sh': 'NNODES=1\nMASTER_ADDR=localhost\naccelerate launch --num_machines $NNODES a.py\n',
  'watched.py': 'from transformers import Trainer\npsutil.Process()\nTrainer(model).train()\n',
  'helped.py': 'from transformers import Trainer\nProcess(target=upload).start()\nTrainer(model).train()\n',
  'again.sh': 'sh again.sh\nsh again.sh\n',
}
const PEERS =
  '--num_machines $NNODES --num_processes $NUM_PROCESSES --machine_rank $NODE_RANK --main_process_ip $MASTER_ADDR --main_process_port $MASTER_PORT'

const wordsOf = (line: string): string[] =>
  execFileSync('sh', ['-c', `printf '%s\\0' ${line}`], {encoding: 'utf8'})
    .split('\0')
    .slice(0, -1)

function check(line: string, settings: RunSettings = {}): Finding | undefined {
  const request = {command: wordsOf(line), settings: {nodes: '2', gpus: '8', ...settings}}
  return joiningFindings(request, (path) => FILES[path])[0]
}

const offered = (found: Finding | undefined): string | undefined => /^ {2}(.*)$/m.exec(hintText(found?.hint ?? ''))?.[1]

// biome-ignore format: one row per command
const REFUSED: [typed: string, works: string, settings?: RunSettings][] = [
  ['deepspeed train.py --deepspeed ds.json', 'torchrun train.py --deepspeed ds.json'],
  ['/opt/bin/ds --num_gpus=8 --num_nodes 2 --module pkg.train', 'torchrun -m pkg.train'],
  ['deepspeed --hostfile hosts train.py', 'torchrun train.py'],
  ['deepspeed --hostfile hosts --no_ssh --node_rank 0 train.py', 'torchrun train.py'],
  ['python -u -m deepspeed.launcher.runner train.py', 'torchrun train.py'],
  ['env -u B A=1 nohup deepspeed train.py "a b"', "env -u B A=1 nohup torchrun train.py 'a b'"],
  ['uv run --frozen --with deepspeed deepspeed train.py', 'uv run --frozen --with deepspeed torchrun train.py'],
  ['conda run -n ml timeout 2h deepspeed train.py', 'conda run -n ml timeout 2h torchrun train.py'],
  [`bash -eo pipefail -lc 'cd a && deepspeed t.py --out "$HOME" | tee log'`, `bash -eo pipefail -lc 'cd a && torchrun t.py --out "$HOME" | tee log'`],
  ["bash -Eeuc 'deepspeed t.py'", "bash -Eeuc 'torchrun t.py'"],
  ["bash -O extglob -c 'deepspeed t.py'", "bash -O extglob -c 'torchrun t.py'"],
  ["sh -c 'python spawns.py && deepspeed t.py'", "sh -c 'python spawns.py && torchrun t.py'"],
  ['torchrun --standalone --nproc_per_node=8 train.py', 'torchrun --nproc_per_node=8 train.py'],
  ['torchrun --standalone --nnodes 1 -m pkg.train', 'torchrun -m pkg.train'],
  ['python3 -m torch.distributed.run --nnode=1 train.py', 'python -m torch.distributed.run train.py'],
  ['python -m torch.distributed.launch --use_env --nnodes 4 train.py', 'python -m torch.distributed.launch --use_env train.py'],
  ['torchrun --nnodes 2 train.py', 'torchrun train.py', {nodes: '3'}],
  ['torchrun --nnodes 2 train.py', 'torchrun train.py', {nodes: '1'}],
  ['torchrun --nnodes 1:4 train.py', 'torchrun train.py'],
  ['torchrun --nnodes 2 --node-rank 0 train.py', 'torchrun train.py'],
  ['torchrun --master_addr 127.0.0.1 train.py', 'torchrun train.py'],
  ['torchrun --rdzv-backend c10d train.py', 'torchrun train.py'],
  ['torchrun --rdzv_backend=c10d --rdzv_endpoint=localhost:0 train.py', 'torchrun train.py'],
  ["sh -c 'torchrun --nnodes $WORLD_SIZE --node_rank $RANK train.py'", "sh -c 'torchrun train.py'"],
  ['accelerate launch train.py', `sh -c 'exec accelerate launch --multi_gpu ${PEERS} train.py'`],
  ['accelerate launch train.py', 'accelerate launch --cpu train.py', {gpus: '0'}],
  ['uv run accelerate-launch --use_fsdp --num-processes 16 t.py', `sh -c 'exec uv run accelerate launch --use_fsdp ${PEERS} t.py'`],
  ['python -m accelerate.commands.launch --num_machines 2 --multi_gpu t.py', `sh -c 'exec accelerate launch --multi_gpu ${PEERS} t.py'`],
  ['accelerate launch --config_file one.yaml t.py', `sh -c 'exec accelerate launch --config_file one.yaml ${PEERS} t.py'`],
  ['accelerate launch --config_file two.yaml t.py', `sh -c 'exec accelerate launch --config_file two.yaml ${PEERS} t.py'`],
  [`sh -c 'accelerate launch --config_file zero.yaml ${PEERS} t.py'`, `sh -c 'accelerate launch --config_file zero.yaml ${PEERS} --deepspeed_multinode_launcher standard t.py'`],
  ['mpirun --allow-run-as-root -np 16 python -u train.py', 'torchrun train.py'],
  ['mpiexec -H a:8,b:8 python train.py', 'torchrun train.py'],
  ['python -u hf.py --lr 1', 'torchrun hf.py --lr 1'],
  ['./dotted.py', 'torchrun ./dotted.py'],
  ['python -m pkg.sft', 'torchrun -m pkg.sft'],
  ["sh -c 'cd pkg; python sft.py'", "sh -c 'cd pkg; torchrun sft.py'"],
  ['uv run loop.py', 'uv run torchrun loop.py'],
  ['python watched.py', 'torchrun watched.py'],
  [`sh -c 'sh -c "deepspeed t.py $OUT"'`, shellLine('sh', '-c', `sh -c 'torchrun t.py '"$OUT"`)],
  ['python subclass.py', 'torchrun subclass.py'],
  ['python ddp.py', 'torchrun ddp.py'],
]

describe('a command whose pods would not train as one group', () => {
  test.each(REFUSED.map(([typed, works, settings]) => ({typed, works, settings})))(
    '$typed is refused, with a line that is not',
    ({typed, works, settings}) => {
      const found = check(typed, settings)
      expect([found?.severity, offered(found)]).toEqual(['error', works])
      expect(check(works, settings)).toBeUndefined()
    },
  )

  test.each([
    ['bash ds.sh --lr 1', 'ds.sh', 4, 'torchrun train.py "$@"'],
    ['./scripts/go', 'scripts/go', 3, 'torchrun train.py'],
    ["bash -c '. ./megatron.sh'", 'megatron.sh', 6, 'torchrun --nproc_per_node 8 train.py'],
    ['sh mixed.sh', 'mixed.sh', 7, 'torchrun $NONE --nproc_per_node "$(nproc --all)" $SCRIPT --c $MODEL'],
    ['sh kubeflow.sh', 'kubeflow.sh', 2, 'torchrun train.py'],
  ])('%s is refused at the line of the script', (typed, file, line, works) => {
    const found = check(typed)
    expect([found, offered(found)]).toEqual([
      expect.objectContaining({code: 'launcher-mismatch', severity: 'error', file, line}),
      works,
    ])
  })

  test.each([
    ['horovodrun -np 16 python train.py', {}, 'MPIJob'],
    ['torchrun train.py', {env: ['PET_NNODES=1']}, 'PET_'],
  ])('%s is refused with advice alone', (typed, settings, advice) => {
    const found = check(typed, settings)
    expect([found?.severity, offered(found)]).toEqual(['error', undefined])
    expect(hintText(found?.hint ?? '')).toContain(advice)
  })

  test("the hint names the variables that hide the pod's own", () =>
    expect(hintText(check('sh local.sh')?.hint ?? '')).toContain('what sets NNODES and MASTER_ADDR'))

  test('a credential is not repeated', () =>
    expect(offered(check('deepspeed t.py --hub_token hush-hush'))).toBe('torchrun t.py --hub_token ***'))
})

// biome-ignore format: one row per command
const SOUND: [typed: string, settings?: RunSettings][] = [
  ['torchrun train.py --standalone --nnodes 1'],
  ['torchrun --nnodes=2 --nproc-per-node 8 --master_port 1234 train.py'],
  ["sh -c 'torchrun --nnodes 1:4 --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:29400 --node-rank 0 train.py'"],
  ["sh -c 'torchrun --nnodes $WORLD_SIZE --node_rank $RANK train.py'", {gpus: '1'}],
  ["sh -c 'torchrun --nnodes $(wc -l <hosts) $MORE train.py'"],
  ["sh -c 'accelerate launch $FLAGS train.py'"],
  ["sh -c 'pip install deepspeed accelerate && accelerate env && python hf.py --help >/dev/null; torchrun hf.py'"],
  ["sh -c 'deepspeed -H hosts --no_ssh --node_rank $NODE_RANK --master_addr $MASTER_ADDR train.py'"],
  ["sh -c 'accelerate launch --config_file two.yaml --machine_rank $NODE_RANK train.py'"],
  ["sh -c 'python hf.py --shard $NODE_RANK'"],
  ['torchrun --nnodes 4 --rdzv-backend c10d --rdzv-endpoint other-0.other train.py'],
  ['deepspeed train.py', {nodes: '1'}],
  ['accelerate launch train.py', {nodes: '1'}],
  ['torchrun --standalone --nnodes 1 train.py', {nodes: '1'}],
  ['mpirun -np 8 python train.py', {nodes: '1'}],
  ['python hf.py', {nodes: '1'}],
  ['python hf.py', {gpus: '1'}],
  ['python hf.py --use_cpu', {gpus: '0'}],
  ['python loop.py', {gpus: '0', env: ['ACCELERATE_USE_CPU=true']}],
  ['python unshipped.py', {gpus: '1'}],
  ['python lit-cli.py fit --trainer.num_nodes 2'],
  ['python lit.py'], ['python flax.py'], ['python spawns.py'], ['python delegates.py'],
  ['sh portable.sh'], ['sh either.sh'], ['sh ssh.sh'], ['sh usage.sh'],
]

test.each(SOUND.map(([typed, settings]) => ({typed, settings})))('nothing is said of $typed', ({typed, settings}) =>
  expect(check(typed, settings)).toBeUndefined(),
)

test.each([
  ["sh -c 'torchrun --standalone --nnodes 1 train.py --seed $NODE_RANK'", 'warning'],
  ["sh -c 'torchrun --standalone --nnodes 1 prepare.py && torchrun train.py'", 'warning'],
  ['accelerate launch --config_file /in/the/image.yaml train.py', 'warning'],
  ['sh modes.sh', 'warning'],
  ['python thin.py', 'warning'],
  ['python spawns-alone.py', 'warning'],
  ['python lit-cli.py fit', 'info'],
  ['python lit-one.py', 'warning'],
  ['python unshipped.py --deepspeed ds.json', 'info'],
  ['python told.py', 'info'],
  ['python helped.py', 'info'],
  ['uv run --with deepspeed pip install deepspeed torch', 'info'],
  ['echo deepspeed train.py', 'info'],
  ['sh again.sh', 'info'],
])('%s is not proven wrong, and gets a finding of severity %s', (typed, severity) =>
  expect(check(typed)?.severity).toBe(severity),
)

test('a Trainer on CPUs gets a warning unless it asks for them', () =>
  expect(check('python hf.py', {gpus: '0'})).toMatchObject({
    severity: 'warning',
    message: expect.stringMatching('CPU'),
  }))

describe('reading a shell script', () => {
  const unit = fc.constantFrom(...'$(){}"\'\\`#;&|<>= \n\taé', 'if ', 'EOF', 'sh -c ', 'torchrun ', '--nnodes ')

  test('quoted words come back as they were', () => {
    const property = fc.property(fc.array(fc.string({unit, maxLength: 6}), {maxLength: 5}), (words) => {
      const [command] = commandsIn(shellLine('echo', ...words), new Map())
      expect(command?.words.map(({value}) => value)).toEqual(['echo', ...words])
    })
    fc.assert(property, {seed: 22, numRuns: 300})
  })

  test('any text gives at most one finding', () => {
    const property = fc.property(fc.string({unit, maxLength: 40}), (text) => {
      const request = {command: ['sh', '-c', `${text}\npython a.py`], settings: {nodes: '2', gpus: '2'}}
      expect(joiningFindings(request, () => text).length).toBeLessThan(2)
    })
    fc.assert(property, {seed: 22, numRuns: 300})
  })
})
