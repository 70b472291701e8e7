import type { ComponentChildren, JSX } from 'preact';
import { Icon, type IconName } from './icon.js';
import { Theirs } from './text.js';

export function Heading({
  title,
  lead,
  children,
}: {
  title: string;
  lead: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <header class="heading">
      <div>
        <h1>{title}</h1>
        <p>{lead}</p>
      </div>
      {children}
    </header>
  );
}

export function Empty({
  icon,
  title,
  children,
}: {
  icon: IconName;
  title: string;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Problem({ text }: { text: string | undefined }): JSX.Element | null {
  return text ? (
    <p class="problem" role="alert">
      <Theirs text={text} isProse />
    </p>
  ) : null;
}

export const Command = ({ line }: { line: string | undefined }): JSX.Element | null =>
  line ? <code class="command">{line}</code> : null;
