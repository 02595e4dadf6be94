import { braze } from '../../src/destinations/braze/index.ts';

export const number = (text) => ({ kind: 'number', text });
export const json = (text) => ({ kind: 'json', text });

export function encoderFor(target, fields?) {
  return braze.encoder(structuredClone({ ...braze.offlinePlan(braze.target.parse(target)), fields }));
}

/** Encodes a row given as an object of cells. */
export function encode(encoder, row) {
  return encoder.bind(Object.keys(row))(Object.values(row));
}

/** The record as `preview` shows it, or the reject's code. */
export function outcome(encoder, row) {
  const result = encode(encoder, row);
  return 'code' in result ? result.code : JSON.parse(encoder.show(result));
}

export function faultOf(action) {
  try {
    action();
  } catch (fault) {
    return fault;
  }
}
