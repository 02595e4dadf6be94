export type Values = Record<string, unknown>;

/** Row `n` of a data set follows from these alone, so that the receiving end can check it. */
export interface DataSet {
  readonly shape:
    | 'narrow'
    | 'flat'
    | 'wide'
    | 'unicode'
    | 'heavy'
    | 'event'
    | 'item'
    | 'id'
    | 'same-user'
    | 'broken'
    | 'table'
    | 'click';
  readonly rows: number;
  readonly seed: number;
}

/** Every row holds its own number once, in this form. */
export const MARK = { prefix: 'row-', digits: 8 };

const NAMES = ['Ada', 'Bruno', 'Chidi', 'Dagny', 'Emeka', 'Farah', 'Goran', 'Hana'];
const CITIES = ['Oslo', 'Lagos', 'Porto', 'New York', 'Pune', 'Lima', 'Perth', 'Leeds'];
const FAR_CITIES = ['Zürich', 'Kraków', '東京都渋谷区', 'Αθήνα', 'Київ', 'São Paulo', 'القاهرة', '서울 🌸'];
const TIERS = ['gold', 'silver', 'bronze', 'none'];

class Dice {
  #state: number;

  constructor(seed: number, n: number) {
    this.#state = Math.imul(n, 0x9e3779b1) ^ seed;
  }

  below(limit: number): number {
    this.#state = Math.imul(this.#state ^ (this.#state >>> 15), 0x2c1b3c6d) + 0x297a2d39;
    return (this.#state >>> 4) % limit;
  }

  pick(items: readonly string[]): string {
    return items[this.below(items.length)] as string;
  }

  time(): string {
    return new Date(1_767_225_600_000 + this.below(31_536_000) * 1000).toISOString().replace('.000', '');
  }
}

function profile(dice: Dice, cities: readonly string[]): Values {
  return {
    first_name: dice.pick(NAMES),
    home_city: dice.pick(cities),
    tier: dice.pick(TIERS),
    points: dice.below(100_000),
    balance: dice.below(1_000_000) / 100,
    is_active: dice.below(2) === 0,
    last_order_at: dice.time(),
  };
}

function wideProfile(dice: Dice, cities: readonly string[]): Values {
  const values = profile(dice, cities);
  for (let index = 8; index <= 20; index++)
    values[`trait_${index}`] = index % 2 ? dice.below(10_000) : dice.pick(cities);
  return values;
}

function asText(values: Values): Values {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, String(value)]));
}

function order(mark: string, n: number, dice: Dice): Values {
  return {
    order_id: n,
    reference: mark,
    customer: dice.below(1_000_000),
    name: dice.pick(NAMES),
    city: dice.pick(CITIES),
    amount: (dice.below(1_000_000) / 100).toFixed(2),
    quantity: 1 + dice.below(20),
    is_paid: dice.below(2) === 0,
    ordered_at: dice.time(),
    tier: dice.pick(TIERS),
  };
}

export function rowOf({ shape, seed }: DataSet, n: number): Values {
  const dice = new Dice(seed, n);
  const mark = MARK.prefix + String(n).padStart(MARK.digits, '0');
  switch (shape) {
    case 'narrow':
      return { external_id: mark, payload: profile(dice, CITIES) };
    case 'flat':
      return { external_id: mark, ...asText(profile(dice, CITIES)) };
    case 'wide':
      return { external_id: mark, payload: wideProfile(dice, CITIES) };
    case 'unicode':
      return { external_id: mark, payload: wideProfile(dice, FAR_CITIES) };
    case 'heavy':
      return { external_id: mark, payload: { notes: Array.from({ length: 20 }, () => dice.time().repeat(10)) } };
    case 'same-user':
      return { external_id: 'the-one', payload: { mark, ...profile(dice, CITIES) } };
    case 'broken':
      return { external_id: mark, payload: JSON.stringify(profile(dice, CITIES)).slice(0, -1) };
    case 'event':
      return { external_id: mark, payload: { name: 'ordered', time: dice.time(), properties: profile(dice, CITIES) } };
    case 'item':
      return { id: mark, payload: profile(dice, CITIES) };
    case 'id':
      return { external_id: mark };
    case 'table':
      return order(mark, n, dice);
    case 'click':
      return { user_id: mark, event: 'click', city: dice.pick(CITIES), at: dice.time() };
  }
}

/** What `profile` needs of a Braze catalog. */
export const CATALOG_FIELDS = {
  ...{ first_name: 'string', home_city: 'string', tier: 'string', points: 'number', balance: 'number' },
  ...{ is_active: 'boolean', last_order_at: 'time' },
};
