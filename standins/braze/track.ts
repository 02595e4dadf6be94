import { type Reply, refusal } from '../api.ts';
import { type JsonObject, objectsIn } from '../json.ts';
import { updateAttributes } from './attributes.ts';
import type { Endpoint } from './endpoint.ts';
import { type Kind, keyOf, kindOf } from './identifier.ts';
import type { Profiles } from './profiles.ts';
import { TRACK_ARRAYS, type TrackArray, trackError } from './track-rules.ts';
import type { Workspace } from './workspace.ts';

const MAX_OBJECTS = 75;
const NO_VALID_DATA = "Valid data must be provided in the 'attributes', 'events', or 'purchases' fields.";

export const track: Endpoint = {
  permission: 'users.track',
  budget: 'track',
  subjects: (body) => TRACK_ARRAYS.flatMap((array) => objectsIn(body[array]).map((object) => keyOf(object))),
  handle,
};

function handle(body: JsonObject, workspace: Workspace): Reply {
  const arrays = TRACK_ARRAYS.filter((array) => body[array] !== undefined);
  if (!arrays.every((array) => Array.isArray(body[array]))) return refusal(400, NO_VALID_DATA);
  if (arrays.flatMap((array) => body[array]).length > MAX_OBJECTS) {
    return refusal(400, `Max input length exceeded: at most ${MAX_OBJECTS} objects per request`);
  }
  const errors: JsonObject[] = [];
  const processed: Record<string, number> = {};
  for (const array of arrays) {
    const accepted = (body[array] as JsonObject[]).filter((object, index) => {
      const type = trackError(array, object, workspace.blockedIds);
      if (type) errors.push({ type, input_array: array, index });
      return !type;
    });
    for (const object of accepted) {
      workspace.apply({ kind: array, object }, () => store(array, object, workspace.profiles));
    }
    const count = array === 'attributes' ? new Set(accepted.map((object) => keyOf(object))).size : accepted.length;
    if (count > 0) processed[`${array}_processed`] = count;
  }
  if (Object.keys(processed).length === 0) return { status: 400, body: { message: NO_VALID_DATA, errors } };
  return { status: 201, body: { message: 'success', ...processed, ...(errors.length > 0 && { errors }) } };
}

function store(array: TrackArray, object: JsonObject, profiles: Profiles): void {
  const kind = kindOf(object) as Kind;
  const { [kind]: id, _update_existing_only, _merge_objects, ...fields } = object;
  const mayCreate = kind !== 'braze_id' && !(_update_existing_only ?? kind === 'user_alias');
  const profile = profiles.find({ [kind]: id }) ?? (mayCreate ? profiles.add({ [kind]: id }) : undefined);
  if (!profile) return;
  profiles.update(profile, () => {
    for (const contact of ['email', 'phone'] as const) {
      if (contact in fields) profile[contact] = fields[contact] === null ? undefined : String(fields[contact]);
    }
    if (array === 'attributes') updateAttributes(profile.attributes, fields, _merge_objects === true);
    else profile[array].push(fields);
  });
}
