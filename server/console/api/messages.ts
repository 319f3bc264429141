import {
  downloadBody,
  exportMessages,
  getMessage,
  listMessages,
  scanMessages,
  sendMessage,
  tailMessages,
} from "@/lib/api/messages";
import { markRedriven } from "../dead-letters/ledger";
import { handle } from "../http/handler";
import { attachment } from "../http/stream";
import { originalBodyOf, storedBodyOf, toFullMessage } from "../messages/body";
import { readAll, readPage, scanPage, tail } from "../messages/browse";
import { exportResponse } from "../messages/export";
import { requireMessage } from "../messages/search";
import { sendDraft } from "../messages/send";

const MAX_SHOWN_BODY_BYTES = 1024 * 1024;

export const messageHandlers = [
  handle(listMessages, ({ params, query, services, signal }) => readPage(services, params.topic, query, signal)),

  handle(scanMessages, ({ params, query, services }) => scanPage(services, params.topic, query)),

  handle(tailMessages, ({ params, query, services, signal }) => tail(services, params.topic, query, signal)),

  handle(exportMessages, ({ params: { topic }, query, services, signal }) =>
    exportResponse(topic, query.format, readAll(services, topic, query, query.limit), signal),
  ),

  handle(sendMessage, async ({ params, body: draft, services, audit }) => {
    const receipt = await sendDraft(services, params.topic, draft);
    // The content stays out of the audit log, which outlives the message's retention.
    audit({
      after: { ...receipt, tag: draft.tag, keys: draft.keys, delayLevel: draft.delayLevel, deliverAt: draft.deliverAt },
    });
    return receipt;
  }),

  handle(getMessage, async ({ params, query, services }) => {
    const message = await requireMessage(services.admin, params.id, query.broker);
    const [marked] = markRedriven(services.db, [message]);
    return { ...toFullMessage(message, MAX_SHOWN_BODY_BYTES), redrivenAt: marked?.redrivenAt };
  }),

  handle(downloadBody, async ({ params, query, services }) => {
    const message = await requireMessage(services.admin, params.id, query.broker);
    const bytes = query.stored ? storedBodyOf(message) : originalBodyOf(message);
    const headers = {
      "content-type": "application/octet-stream",
      "content-disposition": attachment(`${message.offsetMsgId}.bin`),
    };
    return new Response(new Uint8Array(bytes), { headers });
  }),
];
