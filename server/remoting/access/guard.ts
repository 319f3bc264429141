import { GantryError } from "@/server/base/errors";
import type { Logger } from "@/server/base/log";
import type { AccessControl } from "@/server/broker/access/access-control";
import { mayPublish, unrestricted, type Principal } from "@/server/broker/access/principal";
import { governingTopicOf } from "@/server/broker/access/record-topic";
import type { Peer } from "@/server/broker/peer";
import type { StoredMessage } from "@/server/message/stored-message";
import {
  badRequest,
  hasValidSignature,
  RequestCode,
  throttledWarnings,
  type Command,
  type Connection,
} from "@/server/protocol";
import { brokerPermissions, OPEN_NAME_SERVER_REQUESTS, type Permission } from "./permissions";

export interface BrokerGuardOptions {
  access: AccessControl;
  store: { messageAt(logOffset: number): Promise<StoredMessage | null> };
  clusterName: string;
  log: Logger;
}

function authenticate(access: AccessControl, request: Command, { peer }: Connection): Principal {
  if (peer.inProcess) return unrestricted;
  return access.authenticate(peer.host, request.fields.get("AccessKey"), (key) => hasValidSignature(request, key));
}

/** Follows later changes to the account, without keeping the request. */
function publishingRightsOf(access: AccessControl, request: Command, { peer }: Connection): Peer["mayPublish"] {
  const accessKey = request.fields.get("AccessKey");
  const proven = access.rules.accounts.get(accessKey ?? "")?.secretKey ?? "";
  const isSigned = hasValidSignature(request, proven);
  const again = () => access.authenticate(peer.host, accessKey, (secret) => isSigned && secret === proven);
  return (topic) => mayPublish(again, topic);
}

/** RocketMQ answers a refusal with code 1. It is logged as well, because a oneway request gets no answer. */
function refuser(log: Logger) {
  const warn = throttledWarnings(log);
  return (request: Command, connection: Connection, error: unknown): never => {
    if (!(error instanceof GantryError)) throw error;
    warn(`Refused request ${request.code} from ${connection.remoteAddress}: ${error.message}`);
    throw badRequest(`AclException: ${error.message}`);
  };
}

/** The guard throws, or rejects, unless the request's sender may make it. */
export function createBrokerGuard({ access, store, clusterName, log }: BrokerGuardOptions) {
  const permissions = brokerPermissions(`${clusterName}_REPLY_TOPIC`);
  const refuse = refuser(log);

  async function checkRecord(principal: Principal, request: Command, record: Required<Permission>["record"]) {
    const logOffset = request.fields.integer(record.field);
    const message = await store.messageAt(logOffset);
    if (!message) throw badRequest(`can not find message by the offset, ${logOffset}`);
    principal.requireTopic(governingTopicOf(message), record.right);
  }

  return (request: Command, session: Peer & { connection: Connection }): void | Promise<void> => {
    const { connection } = session;
    try {
      const principal = authenticate(access, request, connection);
      if (request.code === RequestCode.HEART_BEAT) session.mayPublish = publishingRightsOf(access, request, connection);
      if (principal === unrestricted) return;
      const permission = permissions.get(request.code);
      if (!permission) return principal.requireAdmin(`request code=${request.code}`);
      permission.check(principal, request);
      if (!permission.record) return;
      return checkRecord(principal, request, permission.record).catch((error) => refuse(request, connection, error));
    } catch (error) {
      refuse(request, connection, error);
    }
  };
}

/** Look-ups are open. Anything else needs an admin's signature or a listed address. */
export function createNameServerGuard(access: AccessControl, log: Logger) {
  const refuse = refuser(log);
  return (request: Command, connection: Connection): void => {
    if (OPEN_NAME_SERVER_REQUESTS.has(request.code)) return;
    try {
      authenticate(access, request, connection).requireAdmin(`request code=${request.code}`);
    } catch (error) {
      refuse(request, connection, error);
    }
  };
}
