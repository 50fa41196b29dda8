// What every kind of group must do. `join(name, options)` joins a group that is new for each fact.
// They run in Node on etcd and in a page, so each gives what it saw, beside what it should have.

const outcome = (promise) =>
  promise.then(
    (value) => value ?? 'ok',
    ({ code }) => code,
  );
const pause = () => new Promise((resolve) => setTimeout(resolve, 300));
const members = ['0', '1', '2'];
const everyone = (join) => Promise.all(members.map((name) => join(name, { members })));

export const FACTS = {
  'a key is a path, and is written once': [
    ['ok', 'one', 'ALREADY_EXISTS', 'one', 'NOT_FOUND'],
    async (join) => {
      const [a, b] = await everyone(join);
      return [
        await outcome(a.set('/path/to/key1', 'one')),
        await b.get('path//to///key1////'),
        await outcome(b.set('path/to/key1', 'two')),
        await b.tryGet('path/to/key1'),
        await outcome(b.tryGet('path/to')),
      ];
    },
  ],
  'one of several writers wins': [
    ['ALREADY_EXISTS', 'ALREADY_EXISTS', 'ok'],
    async (join) =>
      (await Promise.all((await everyone(join)).map((each) => outcome(each.set('key', each.name))))).sort(),
  ],
  'any text stays as it is': [
    [
      ['d/兔 🐇%2F', '\uFEFF"é"\r\n\0'],
      ['d/empty', ''],
    ].sort(),
    async (join) => {
      const a = await join('a/b');
      await Promise.all([a.set('d/兔 🐇%2F', '\uFEFF"é"\r\n\0'), a.set('d/empty', '')]);
      return [...(await a.list('d')).keys()].reduce(
        async (all, key) => [...(await all), [key, await a.get(key)]],
        [],
      );
    },
  ],
  'get waits for its key, a deadline, a signal or the end': [
    ['late', 'DEADLINE_EXCEEDED', 'CANCELLED', 'CANCELLED', 'FAILED_PRECONDITION'],
    async (join) => {
      const [a, b, c] = await everyone(join);
      const waits = [
        a.get('key'),
        a.get('no', { timeout: 50 }),
        a.get('no', { signal: AbortSignal.timeout(50) }),
        c.get('no'),
      ].map(outcome);
      await pause();
      await Promise.all([b.set('key', 'late'), c.leave()]);
      return Promise.all([...waits, outcome(c.get('key'))]);
    },
  ],
  'list and delete take all below a key, and nothing beside it': [
    [
      ['dir/path', 'dir/sub_dir/path'],
      ['dir0/path', 'dir_key'],
    ],
    async (join) => {
      const a = await join('a');
      for (const key of ['dir', 'dir_key', 'dir0/path', 'dir/path', 'dir/sub_dir/path'])
        await a.set(key, key);
      const listed = [...(await a.list('dir')).keys()];
      await a.delete('/dir');
      return [listed, [...(await a.list('/')).values()]];
    },
  ],
  'nobody passes a barrier before the last has come, and its id serves once': [
    [0, 3, 'FAILED_PRECONDITION', 'FAILED_PRECONDITION'],
    async (join) => {
      const [a, b, c] = await everyone(join);
      let passed = 0;
      const enter = (each) => each.barrier('start').then(() => passed++);
      const early = [a, b].map(enter);
      await pause();
      const before = passed;
      await Promise.all([...early, enter(c)]);
      return [before, passed, await outcome(a.barrier('start')), await outcome(a.cancelBarrier('start'))];
    },
  ],
  'a barrier that runs out names the missing, also to those who come late': [
    ['barrier: the barrier "start" waited 50 ms for ["1", "2"]', 'DEADLINE_EXCEEDED'],
    async (join) => {
      const [a, b] = await everyone(join);
      return [
        await a.barrier('start', { timeout: 50 }).catch(({ message }) => message),
        await outcome(b.barrier('start')),
      ];
    },
  ],
  'other participants, an outsider or a stranger fail a barrier for all': [
    Array(5).fill('INVALID_ARGUMENT'),
    async (join) => {
      const [a, b, c] = await everyone(join);
      const enter = (each, id, ...participants) => outcome(each.barrier(id, { participants }));
      return Promise.all([
        enter(a, 'x', '0', '1'),
        enter(b, 'x', '1', '2'),
        enter(a, 'y', '0', '1'),
        enter(c, 'y', '0', '1'),
        enter(a, 'z', '0', '9'),
      ]);
    },
  ],
  'a cancelled barrier fails those who wait and those who come': [
    ['CANCELLED', 'CANCELLED', 'CANCELLED'],
    async (join) => {
      const [a, b] = await everyone(join);
      const waiting = outcome(a.barrier('x'));
      await Promise.all([b.cancelBarrier('x'), b.cancelBarrier('y')]);
      return Promise.all([waiting, outcome(b.barrier('x')), outcome(a.barrier('y'))]);
    },
  ],
  'a participant who leaves fails a barrier': [
    'INTERNAL',
    async (join) => {
      const [a, b] = await everyone(join);
      const waiting = outcome(a.barrier('x'));
      await pause();
      await b.leave();
      return waiting;
    },
  ],
  'there is one leader, and another after it has left': [
    [1, true, 1],
    async (join) => {
      const leaders = async (all) =>
        (await Promise.all(all.map(async (each) => ((await each.isLeader()) ? [each] : [])))).flat();
      const all = await everyone(join);
      const first = await leaders(all);
      const stays = (await leaders(all))[0] === first[0];
      await first[0].leave();
      return [first.length, stays, (await leaders(all.filter((each) => each !== first[0]))).length];
    },
  ],
  'bad arguments are refused': [
    ['ALREADY_EXISTS', ...Array(6).fill('INVALID_ARGUMENT'), 'RESOURCE_EXHAUSTED'],
    async (join) => {
      const a = await join('a');
      const calls = [
        join('a'),
        join('b', { members }),
        a.get('key', { timeout: 0 }),
        a.set('//', 'x'),
        a.set('key', 1),
        a.set('key', '\uD800'),
        a.barrier('x'),
        a.set('key', 'x'.repeat(2 ** 17 + 1)),
      ];
      return Promise.all(calls.map(outcome));
    },
  ],
};
