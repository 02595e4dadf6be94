import { randomBytes } from 'node:crypto';
import { type Reply, refusal } from '../api.ts';
import { byteSize, isObject, isText, type JsonObject, objectsIn } from '../json.ts';
import type { Endpoint } from './endpoint.ts';
import { isAlias, keyOf } from './identifier.ts';
import type { Workspace } from './workspace.ts';

const MAX_RECIPIENTS = 50;
const MAX_CONTEXT_BYTES = 51_200;

export const triggerCanvas: Endpoint = {
  permission: 'canvas.trigger.send',
  budget: 'canvas',
  subjects: (body) => objectsIn(body.recipients).map((recipient) => keyOf(userOf(recipient))),
  handle,
};

function userOf({ external_user_id, user_alias, email }: JsonObject): JsonObject {
  const identifiers = Object.entries({ external_id: external_user_id, user_alias, email });
  return Object.fromEntries(identifiers.filter(([, value]) => value !== undefined));
}

function contextError(context: unknown): string | undefined {
  const valid = context === undefined || (isObject(context) && byteSize(context) <= MAX_CONTEXT_BYTES);
  return valid ? undefined : "'context' must be an object of at most 50 KB";
}

function recipientError(recipient: unknown): string | undefined {
  if (!isObject(recipient)) return "'recipients' must hold objects";
  const [id, ...others] = Object.values(userOf(recipient));
  if (others.length > 0 || !('user_alias' in recipient ? isAlias(id) : isText(id))) {
    return "Each recipient needs exactly one of 'external_user_id', 'user_alias' and 'email'";
  }
  if ('user_alias' in recipient && 'send_to_existing_only' in recipient) {
    return "'send_to_existing_only' cannot be used with 'user_alias'";
  }
  return contextError(recipient.context);
}

function requestError({ recipients, broadcast, context }: JsonObject): string | undefined {
  if (broadcast === true) return "'broadcast' cannot be true when 'recipients' is given";
  if (!Array.isArray(recipients) || recipients.length === 0) return 'Missing recipients';
  if (recipients.length > MAX_RECIPIENTS) return `At most ${MAX_RECIPIENTS} recipients are allowed per request`;
  return contextError(context) ?? recipients.map(recipientError).find(Boolean);
}

function handle(body: JsonObject, workspace: Workspace): Reply {
  const canvasId = String(body.canvas_id);
  const state = workspace.canvases.get(canvasId);
  const error = state ? requestError(body) : "Invalid 'canvas_id': no such Canvas";
  if (error) return refusal(400, error);
  const success = { dispatch_id: randomBytes(16).toString('hex'), message: 'success' };
  if (state !== 'active') {
    const remedy = state === 'paused' ? 'Resume' : 'Unarchive';
    const notice = `The Canvas is ${state}. ${remedy} the Canvas to ensure trigger requests will take effect.`;
    return { status: 201, body: { ...success, notice } };
  }
  for (const recipient of objectsIn(body.recipients)) {
    workspace.apply({ kind: 'canvas-trigger', object: recipient }, () => {
      const user = userOf(recipient);
      if (!workspace.profiles.find(user)) {
        if (recipient.send_to_existing_only !== false) return;
        workspace.profiles.add(user);
      }
      const context = { ...(body.context as JsonObject), ...(recipient.context as JsonObject) };
      workspace.canvasEntries.push({ canvasId, user, context });
    });
  }
  return { status: 201, body: success };
}
