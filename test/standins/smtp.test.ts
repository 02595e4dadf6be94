import { createTransport } from 'nodemailer';
import { expect, onTestFinished, test } from 'vitest';
import { startSmtp } from '../../standins/smtp.ts';

test('keeps mail across an outage', async () => {
  const smtp = await startSmtp();
  onTestFinished(smtp.close);
  const send = (subject) =>
    createTransport(smtp.url).sendMail({ from: 'a@example.com', bcc: 'b@example.com', subject, text: 'Grüße' });
  await send('before');
  await smtp.close();
  await expect(send('during')).rejects.toThrow('ECONNREFUSED');
  await smtp.restart();
  await send('after');
  expect(smtp.mail).toMatchObject([
    { subject: 'before', recipients: ['b@example.com'], text: expect.stringContaining('Grüße') },
    { subject: 'after' },
  ]);
});
