const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.:]\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?$/;

/** ISO 8601, or Braze's variant with a colon before the milliseconds. */
export function isTime(value: unknown): boolean {
  const day = typeof value === 'string' ? TIME.exec(value)?.[1] : undefined;
  return day !== undefined && new Date(day).getUTCDate() === Number(day.slice(8));
}
