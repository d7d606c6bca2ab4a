/** Each is a file in ../containers. These can do every kind of work; suites add the others. */
export const CONTAINERS = [
  'winddown',
  'winddown-resolvers',
  'winddown-decorators',
  'awilix',
  'inferdi',
  'inversify',
  'nestjs',
]

export const FRAMEWORKS = ['node:http', 'Express', 'Fastify']
