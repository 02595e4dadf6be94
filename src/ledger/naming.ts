import {
  CamelCasePlugin,
  type DefaultQueryCompiler,
  type PluginTransformQueryArgs,
  type QueryCompiler,
  type RootOperationNode,
} from 'kysely';

/** Turns results into camel case. Queries are left to the compiler, because the plugin would copy each one whole. */
export class CamelCaseResults extends CamelCasePlugin {
  override transformQuery({ node }: PluginTransformQueryArgs): RootOperationNode {
    return node;
  }
}

/** Writes the names of tables and columns in snake case. */
export function snakeCaseCompiler(Compiler: typeof DefaultQueryCompiler): QueryCompiler {
  const spellings = new Map<string, string>();
  return new (class extends Compiler {
    protected override sanitizeIdentifier(name: string): string {
      const spelling = spellings.get(name) ?? super.sanitizeIdentifier(name.replace(/[A-Z]/g, '_$&').toLowerCase());
      spellings.set(name, spelling);
      return spelling;
    }
  })();
}
